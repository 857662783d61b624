/* What the config's "egress" section means, for the proxy and for those who start one. */
#pragma once

#include "json/json.h"

/* Headers that frame a message or concern one hop. The proxy never passes them on. */
bool egress_is_hop_header(const char *name);

/*
 * Whether a rule is for `channel`, which is NULL for the operator's own commands. A rule is for
 * the channels that it lists, or else for the operator alone.
 */
bool egress_rule_is_for(jv rule, const char *channel);

/* The name of the rule's first header whose secret is {"host":true}, or NULL. It is borrowed. */
const char *egress_rule_asks_host(jv rule);

/* Warns of each rule that gives a secret away more freely than its author may think. */
void egress_warn_of_rules(jv config, struct rts_err *err);
