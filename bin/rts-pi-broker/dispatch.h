/* Which of the serving half's calls go ahead, when, and in which lane. */
#pragma once

#include "bounds.h"
#include "lane.h"
#include "scope.h"

/* A call that has been admitted. */
struct ticket {
    int fd; /* held until its lane has reported, so that no answer ends before its call counts */
    jv note;
    const struct route *route;
    const struct grant *grant;
    struct lane *lane; /* NULL while it waits for room */
    bool answered;     /* by rts-session */
};

/* Starts as { .widest, .lasting }, with a scope opened. */
struct dispatch {
    const struct grant *widest;
    struct grant lasting; /* for the routes that need no scope, and outlive any */
    struct scope scope;
    deadline_t cut_at; /* of a closed scope's answered calls; 0 while it is open */

    struct ticket tickets[PI_MAX_TICKETS]; /* oldest first */
    size_t n_tickets;
    struct lane lanes[PI_MAX_LANES];
    int64_t lanes_started;
};

void dispatch_free(struct dispatch *dispatch);

/* Handles one note from the serving half, if there is one: 1, 0 or -1. */
MUST_CHECK int dispatch_take_note(struct dispatch *dispatch, int link, struct rts_err *err);

/* Handles a lane's report, if there is one. */
void dispatch_take_report(struct dispatch *dispatch, struct lane *lane);

/* Passes rts-session's answer to the lane that asked, if it is still there. */
void dispatch_pass_answer(struct dispatch *dispatch, const char *id, struct span line);

/* Starts the calls that have room, and winds down a closed scope. *ret is when to return. */
MUST_CHECK int dispatch_advance(struct dispatch *dispatch, deadline_t *ret, struct rts_err *err);

/* Whether no call and no lane of the scope is left. */
bool dispatch_is_drained(const struct dispatch *dispatch);
