/*
 * The settings that a proxy was started with. The proxy consists of these processes:
 *
 *     supervisor ─┬─ monitor ── parser      a pair for each connection
 *                 └─ host relay             under --host
 *
 *     client ──HTTP──▶ parser ──wire──▶ monitor ──▶ upstream
 *        ▲                                 │
 *        └───────────── response ──────────┘
 */
#pragma once

#include "net/address.h"
#include "plan/plan.h"

struct proxy {
    struct plan plan; /* if its caller has a channel, the proxy serves that channel's guests */
    const char *turn;
    deadline_t deadline;
    bool host;                     /* the spawning program answers for secrets */
    bool reports_refusals;         /* to rts-exec, which names the flag that would allow each */
    struct address_policy clients; /* if it lists any, the only peers */
};

static inline deadline_t proxy_idle_deadline(const struct proxy *proxy)
{
    return deadline_in(proxy->plan.egress.idle_timeout_ms);
}

static inline deadline_t proxy_call_deadline(const struct proxy *proxy)
{
    return deadline_in(proxy->plan.job.call_timeout_ms);
}
