/* The proxy's lines in the audit log. */
#pragma once

#include "proxy.h"
#include "request.h"

struct record {
    const struct request *request; /* may be NULL, or only partly known */
    const char *route;
    const struct rts_err *failure; /* NULL if all went well */
    int status;                    /* what the client was sent */
    bool credential;
    int64_t duration_ms;
    int64_t count; /* if the line stands for several */
};

/* Also tells the operator, on stderr, of a failure that the client is not told about. */
void record_write(const struct proxy *proxy, const struct record *record);

/* Keeps a client from filling the disk with requests that cost it nothing. Starts as { 0 }. */
struct flood {
    deadline_t ends;
    int64_t written, unwritten;
};

/* Whether a request that is turned away should be counted, and not written. */
bool flood_is_on(const struct flood *flood);
void flood_count(struct flood *flood, bool was_written);
/* When flood_settle has something to do. */
deadline_t flood_deadline(const struct flood *flood);
/* Writes the count and starts afresh. */
void flood_settle(struct flood *flood, const struct proxy *proxy);
