/* The parts of the service's front. */
#pragma once

#include "../bounds.h"
#include "../protocol.h"

#include "http/incoming.h"

/* A turn: turn.c */

/* Writes a checked request to `file`, and gives the master's note for it. */
MUST_CHECK int turn_describe(jv input, bool has_host, int file, jv *ret, struct rts_err *err);

/* One HTTP request as it arrives: request.c. No I/O happens there. */

struct http_request {
    struct http_incoming http;
    struct buf authorization, body;
    bool expects_continue, has_authorization, keeps_alive;
    const char *method;
    int refusal; /* the status, once it is known not to be acceptable */
};

/* The request must not be moved afterwards. */
void http_request_start(struct http_request *request);
void http_request_free(struct http_request *request);

/* Parses the next bytes, which must not be none. */
void http_request_feed(struct http_request *request, struct span bytes);

/* The target's path, and the bearer token, which is empty if there is none. */
const char *http_request_path(struct http_request *request);
struct span http_request_token(const struct http_request *request);

/* Responses: response.c. Each returns whether the connection can take another request. */

struct response {
    int status;
    const char *type;    /* NULL is JSON */
    const char *headers; /* each ends in CRLF; may be NULL */
    struct span body;
    bool keeps_alive, omits_body;
};

bool response_send(int connection, struct response response);

/* Sends a failure as a result. A `status` of 0 is the one that fits its code. */
bool response_send_failure(int connection, struct response response, const struct rts_err *err);

/* Turns the lines that a turn writes on `lines` into a response, or into a stream of events. */
bool response_relay(int connection, int lines, bool streams, bool keeps_alive);
