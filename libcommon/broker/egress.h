/* Starting and stopping an rts-egress for one guest's command, without linking what it links. */
#pragma once

#include "base/lease.h"
#include "proc/proc.h"
#include "json/json.h"

/*
 * What `rts-egress --attached` is started with. It reads the job, {version, config, caller, turn,
 * deadline}, and serves until the deadline, or until we shut down the control socket or die.
 */
enum { EGRESS_CONTROL_FD = 3, EGRESS_LISTEN_FD, EGRESS_JOB_FD, EGRESS_FD_COUNT };

/* Starts as { 0 }. */
struct egress {
    char *socket_path;
    struct lease rundir;
    struct proc proc;
    int control;
};

/* Whether any rule lists the caller's channel. If none does, a proxy would refuse everything. */
bool egress_is_granted(jv config, jv caller);

/*
 * Starts a proxy that knows only the rules of the channel of `caller`, {channel, speaker, turnId},
 * and only their secrets. `turn_id` is for the audit log. The socket accepts connections on
 * return, while the proxy is still loading its libraries. Release `ret` even after a failure.
 */
MUST_CHECK int egress_start(jv config, jv caller, const char *turn_id, deadline_t deadline,
                            struct egress *ret, struct rts_err *err);

/* Returns when its processes and its directory are gone. */
void egress_release(struct egress *egress);
#define AUTO_EGRESS CLEANUP(egress_release) struct egress
