/* The result's JSON. */
#pragma once

#include "response.h"

/* Which part of a body to give. */
struct page {
    int64_t offset;
    int64_t max_bytes; /* of the whole result, as a tool's is measured; 0 for no limit */
};

/* {url, status, statusText, headers}. A page has only the headers that help a reader. */
jv reply_head(const char *url, const struct response *response, struct page page);

/* Adds `text`, for a `body` that is valid UTF-8, or else `base64`. */
MUST_CHECK int reply_add_body(jv *reply, struct span body, bool is_text, struct page page,
                              struct rts_err *err);
