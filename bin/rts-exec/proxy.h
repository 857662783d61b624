/* The rts-egress that --allow-host asks for. */
#pragma once

#include "options.h"

#include "proc/proc.h"

/* Starts as { 0 }, which is no proxy. */
struct proxy {
    char *socket_path;
    int listener; /* until rts-egress has it */
    int reports;  /* from rts-egress, which ends when we close this */
    jv section;   /* what the "egress" section of a config would say */
    struct proc proc;
    struct strv said;
};

/*
 * Checks the hosts and listens in `run_dir`, but starts nothing. Release `ret` even after a
 * failure.
 */
MUST_CHECK int proxy_open(const struct options *options, const char *run_dir, struct proxy *ret,
                          struct rts_err *err);

/* Whether a host is on the caller's loopback, which clients would otherwise not ask a proxy for. */
bool proxy_reaches_loopback(const struct options *options);

MUST_CHECK int proxy_start(struct proxy *proxy, struct rts_err *err);

/* Readable when the proxy should be started, and from then on when it has a report. May be -1. */
static inline int proxy_fd(const struct proxy *proxy)
{
    return !proxy->socket_path ? -1 : proxy->listener >= 0 ? proxy->listener : proxy->reports;
}

/* The next thing to tell the user, such as a refused host, or NULL if nothing waits. It is lent. */
const char *proxy_next_report(struct proxy *proxy);

void proxy_close(struct proxy *proxy);
