/* One HTTP request of a worker's, as it arrives. No I/O happens here. */
#pragma once

#include "front/link.h"
#include "front/route.h"
#include "http/incoming.h"

/* What the monitor has granted: {"rules", "routes"}. Starts as { 0 }. */
struct front_grant {
    jv json;
    struct front_rules rules;
};

struct message {
    const struct front_grant *grant;
    struct http_incoming http;
    struct buf body;

    struct route route; /* its shape is NULL if the target was not granted */
    jv headers;         /* those that the route passes on */
    bool has_refused_header, has_foreign_key, expects_continue;
    uint64_t body_bytes; /* as declared; the most that is allowed if the body is chunked */
};

/* The message must not be moved afterwards. */
void message_start(struct message *message, const struct front_grant *grant);
void message_free(struct message *message);

/* Parses the next bytes, and refuses them if they are not HTTP or make the head too long. */
struct refusal message_feed(struct message *message, struct span bytes);

/* Once the head is done: checks the method, the headers and the route, in that order. */
struct refusal message_check_head(const struct message *message);

/* Once all is done: parses and rebuilds the body. `err` has the detail of a refusal. */
struct refusal message_rebuild(const struct message *message, jv *ret, struct rts_err *err);
