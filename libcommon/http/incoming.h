/* A request as it arrives, in whole headers and pieces of body. No I/O happens here. */
#pragma once

#include "http/parser.h"

/* Each gets the request's `context`. */
struct http_handlers {
    void (*header)(void *context, const char *lowercase_name, struct span value);
    void (*head_done)(void *context, http_parser *parser);
    void (*body)(void *context, struct span bytes);
};

struct http_incoming {
    struct http parser;
    const struct http_handlers *handlers;
    void *context;
    struct buf target, name, value;
    size_t head_bytes;
    bool in_value; /* the last piece of a header was part of its value */
    bool head_is_done, is_done;
};

/* The request must not be moved afterwards. */
void http_incoming_start(struct http_incoming *request, const struct http_handlers *handlers,
                         void *context);
void http_incoming_free(struct http_incoming *request);

/*
 * Parses bytes up to the end of the request, and takes them off `bytes`. Returns 0, or the status
 * for bytes that are not HTTP, or for a head or trailers of more than `max_head_bytes`.
 */
int http_incoming_feed(struct http_incoming *request, struct span *bytes, size_t max_head_bytes);
