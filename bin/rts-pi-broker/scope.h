/* What is granted just now, and to whom: nothing, a worker's start, or a turn. */
#pragma once

#include "serve/gate.h"
#include "serve/monitor.h"

/* Never moved: its parts point at each other. */
struct scope {
    struct grant grant;
    struct monitor tally; /* calls, usage, refusals and the last failure; it carries out nothing */
    jv config, caller, order;
    bool closed; /* nothing more is admitted, though it has not been replaced yet */
};

/*
 * Replaces the scope with the one that `order` asks for, as pi/relay.h defines it; with the idle
 * one if `order` is absent or only admits, or if this fails. `widest` has the settings and the
 * channel.
 */
MUST_CHECK int scope_open(struct scope *scope, const struct grant *widest, jv order,
                          struct rts_err *err);

/* Audits what is left to audit, and gives {"ok":true, "usage", "failure"?}. */
jv scope_conclude(struct scope *scope, struct rts_err *err);

void scope_free(struct scope *scope);

/* Whether `target` is open now. `route` is the widest grant's. */
struct refusal scope_check(const struct scope *scope, const char *target,
                           const struct route *route);

struct refusal scope_spend_call(struct scope *scope);

/* Takes in a lane's report of a call. */
void scope_note_call(struct scope *scope, const struct route *route, jv report);
