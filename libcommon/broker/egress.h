/* Starting and stopping an rts-egress for one guest's command, without linking what it links. */
#pragma once

#include "broker/broker.h"

/* Whether any rule lists the caller's channel. If none does, a proxy would refuse everything. */
bool egress_is_granted(jv config, jv caller);

/*
 * Starts a proxy that knows only the rules of the channel of `caller`, {channel, speaker, turnId},
 * and only their secrets. `turn_id` is for the audit log. The socket accepts connections on
 * return, while the proxy is still loading its libraries. Release `ret` even after a failure.
 * It serves until the deadline, or until we release it or die, and sends no report.
 */
MUST_CHECK int egress_start(jv config, jv caller, const char *turn_id, deadline_t deadline,
                            struct broker *ret, struct rts_err *err);

/* Returns when its processes and its directory are gone. */
void egress_release(struct broker *egress);
#define AUTO_EGRESS CLEANUP(egress_release) struct broker
