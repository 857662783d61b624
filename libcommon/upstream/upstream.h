/*
 * HTTP exchanges with a model's endpoint or an MCP server. This is the only code that sends a key.
 */
#pragma once

#include "plan/plan.h"

/* An endpoint with its secrets read, for the length of one call. Starts as { 0 }. */
struct upstream {
    const struct endpoint *endpoint;
    struct buf key, proxy_login;
    deadline_t deadline;
    size_t max_answer_bytes;
};

/* Wipes the secrets. */
void upstream_close(struct upstream *upstream);
#define AUTO_UPSTREAM CLEANUP(upstream_close) struct upstream

struct upstream_response {
    bool sent; /* the request may have reached the server; this is set after a failure too */
    int64_t status;
    jv headers; /* by their names in lowercase */
    struct buf body;
    int64_t silence_ms; /* the request's; has_enough may change it */
};

void upstream_response_free(struct upstream_response *response);
#define AUTO_UPSTREAM_RESPONSE CLEANUP(upstream_response_free) struct upstream_response

/* What to do when a connection that was kept breaks after the server may have got the request. */
enum upstream_repeat {
    REPEAT_FREELY,    /* libcurl sends it again */
    REPEAT_BY_CALLER, /* it fails with the reason "reset", since each sending must be paid for */
    REPEAT_NEVER,     /* the same, and even if the server seems not to have received it */
};

struct upstream_request {
    const char *url;    /* NULL is the endpoint's */
    const char *method; /* NULL is POST */
    struct span body;   /* JSON */
    const char *const *headers;
    enum upstream_repeat repeat;
    int64_t silence_ms; /* if set, how long the answer may fall silent once it has begun */

    /* Called as the body grows. It may consume the body or wait, and true ends the transfer. */
    bool (*has_enough)(struct upstream_response *response, void *context);
    /* Called between reads, where it may send other requests. */
    void (*between_reads)(void *context);
    void *context;
};

/*
 * Any status is a success. The body is decoded, bounded, and free of leading blank lines. A failure
 * is `upstream`, with the reason "reset" if the connection broke after it had been made.
 */
MUST_CHECK int upstream_send(const struct upstream *upstream,
                             const struct upstream_request *request, struct upstream_response *ret,
                             struct rts_err *err);

/* Records why a wait for an answer ended with the negative errno `r`. */
int upstream_fail_stopped(int r, struct rts_err *err);

/*
 * Fails as bad_config if a URL holds a credential, or if a key would cross a network in plain HTTP
 * that the operator has not allowed. url.c
 */
MUST_CHECK int upstream_check(const struct endpoint *endpoint, struct rts_err *err);

/* What an answer means, and what of it may be passed on: answer.c */

/* Parses a response's JSON, forgiving a BOM and bad UTF-8. Fails as `upstream`. */
MUST_CHECK int upstream_parse(struct span text, jv *ret, struct rts_err *err);

/* The last check on an answer for a worker: it must be an object that does not repeat the key. */
MUST_CHECK int upstream_release(const struct upstream *upstream, jv answer, struct rts_err *err);

/* Fails as `upstream`, with the reason "echo". */
int upstream_withhold(struct rts_err *err);

/* Fails as `upstream`, telling the operator any status and the explanation, with the key masked. */
int upstream_fail(const struct upstream *upstream, int64_t status, struct span explanation,
                  struct rts_err *err);

/* Brings a pause that an upstream asks for within 0 and a day. */
int64_t upstream_pause_ms(double ms);

/* The pause that the response asks for in Retry-After or retry-after-ms, or -1 if it names none. */
int64_t upstream_retry_after_ms(const struct upstream_response *response);
