/* What a guest may ask of a broker. A mode is a table of routes; no handler knows which it is in.
 */
#pragma once

#include "json/json.h"

struct call;

struct route {
    const char *path;
    /* If set, `path` is a prefix, and the rest must name an entry of this config array. */
    const char *granted;

    /*
     * Builds a new request from the parts of the guest's `body` that are allowed. `entry` is the
     * granted entry, or else the config. Fails as `refused` for a 403; anything else is a 400.
     */
    int (*rebuild)(jv entry, jv body, jv *ret, struct rts_err *err);

    /* In the monitor: carries out a rebuilt request. The guest learns only that it failed. */
    int (*call)(struct call *call, jv request, jv *ret, struct rts_err *err);

    /* In the monitor, at start: whether the entry could ever work. May be NULL. */
    int (*check)(const struct call *call, struct rts_err *err);

    /* In the monitor, at the end: lets go of what was begun for a granted entry. May be NULL. */
    void (*finish)(struct call *call);

    /* A failure here is why the turn failed; elsewhere it is a warning. */
    bool decisive;
};

struct mode {
    const char *name;
    const struct route *const *routes; /* ends with NULL */
    size_t max_body_bytes, max_answer_bytes;
    bool any_header;     /* unknown headers are ignored, not refused */
    bool refusals_count; /* a request for what was never granted also spends a call */
    int busy_status;     /* while a call is in flight */
};

/* What one run of a broker serves. The job owns `config` and `caller`. */
struct grant {
    const struct mode *mode;
    jv config, caller;
    deadline_t deadline;
    bool host;
    const char *turn; /* for the audit log */
    bool metered;     /* our owner waits to hear that the quotas admit the turn */
};

/* The route for a raw request target, and its entry (lent); NULL if it was not granted. */
const struct route *grant_find(const struct grant *grant, const char *target, jv *ret);
