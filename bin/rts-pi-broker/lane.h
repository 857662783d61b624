/*
 * A lane: a process that carries out one call at a time, as a sealed turn's monitor does. It is
 * forked with one grant and ends with it, taking the keys and connections of its turn along.
 *
 * Its link brings it the serving half's note and socket for each call, and takes back {"route",
 * "usage", "failure"?, "learned"?}. Its stdin and stdout are lines to and from rts-session.
 */
#pragma once

#include "proc/proc.h"
#include "serve/grant.h"
#include "json/lines.h"

/* A lane's calls to rts-session have ids from its number times this. */
#define LANE_IDS 1000000000L

/* Starts as { 0 }, which is no lane. */
struct lane {
    struct proc proc;
    int64_t number;
    int link;
    struct line_reader from;
    struct line_writer to;

    const struct grant *grant;
    bool for_free_routes; /* so that they never take the lane that has the API's connection */
    bool busy, retired;
};

static inline bool lane_exists(const struct lane *lane)
{
    return lane->proc.pid > 0;
}

MUST_CHECK int lane_start(const struct grant *grant, int64_t number, struct lane *ret);

/* Cancels its call, if it has one. It ends its MCP sessions, and then `from` ends. */
void lane_retire(struct lane *lane);

/* Kills it if it has not ended by the deadline. */
void lane_end(struct lane *lane, deadline_t deadline);
