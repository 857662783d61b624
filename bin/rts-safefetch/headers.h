/* The request's headers, and who may see the caller's own. */
#pragma once

#include "net/url.h"
#include "json/json.h"

/* Starts as { 0 }, and lasts as long as the process. */
struct headers {
    struct strv lines;   /* as libcurl takes them */
    struct strv secrets; /* what no answer may repeat */
    size_t bytes;
    bool has_accept;
    char *origin; /* the only one that gets them; the first hop's, if none was named */
    enum { HEADERS_UNSENT, HEADERS_SENT, HEADERS_DROPPED } state;
};

/* Takes --header-origin (may be NULL) and each --header. Fails as usage. */
MUST_CHECK int headers_from_options(struct headers *headers, const char *origin,
                                    const struct strv *options, deadline_t deadline,
                                    struct rts_err *err);

/* Takes an object of strings. Fails as bad_request. */
MUST_CHECK int headers_from_request(struct headers *headers, jv object, struct rts_err *err);

/* What to send to `url`. Call it once for each hop, in order. The caller frees the list. */
struct curl_slist *headers_for_hop(struct headers *headers, const struct url *url);

/* Whether `text` repeats a value that came from a file. */
bool headers_are_echoed(const struct headers *headers, struct span text);
