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
