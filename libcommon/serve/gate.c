/* The checks on a request, in the order that decides its status. Distrusts all of it. */
#include "serve/gate.h"

#include "base/text.h"

#include <strings.h>

/* None of these is passed on. Any other, such as a cookie or a hop header, shows intent. */
static const char *const harmless_headers[] = {
    "content-type", "content-length", "accept", "accept-encoding", "user-agent", NULL,
};

void gate_see_header(struct head *head, const char *name, const char *value)
{
    if (strcasecmp(name, "authorization") == 0) {
        head->foreign_identity |= !str_eq(value, "Bearer " RTS_DUMMY_KEY);
        return;
    }
    if (strcasecmp(name, "host") == 0) {
        head->unknown_header |= !str_eq(value, "broker");
        return;
    }
    int64_t length = INT64_MAX;
    if (strcasecmp(name, "content-length") == 0) {
        IGNORE(text_to_int(value, 0, INT64_MAX, &length));
        head->body_bytes = length > head->body_bytes ? length : head->body_bytes;
    }
    for (const char *const *known = harmless_headers; *known; known++)
        if (strcasecmp(name, *known) == 0)
            return;
    head->unknown_header = true;
}

static struct refusal check_grant(const struct grant *grant, struct head *head)
{
    if (!head->post)
        return (struct refusal){ 404, "method" };
    if (strpbrk(head->target, "?#"))
        return (struct refusal){ 404, "query" };
    if (head->unknown_header && !grant->mode->any_header)
        return (struct refusal){ 403, "header" };
    if (head->foreign_identity)
        return (struct refusal){ grant->mode->any_header ? 404 : 403, "credential" };
    head->route = grant_find(grant, head->target, &head->entry);
    return head->route ? (struct refusal){ 0 } : (struct refusal){ 404, "route" };
}

struct refusal gate_admit(struct gate *gate, struct head *head)
{
    const struct grant *grant = gate->grant;
    struct refusal refusal = check_grant(grant, head);
    if (refusal.status) {
        gate->calls += grant->mode->refusals_count;
        return refusal;
    }
    if (deadline_left_ms(grant->deadline) == 0)
        return (struct refusal){ 410, "ended" };
    if (gate->in_flight)
        return (struct refusal){ grant->mode->busy_status, "in_flight" };
    if (gate->calls >= json_get_int(grant->config, "maxCalls", 0))
        return (struct refusal){ 429, "budget" };
    gate->calls++;
    if ((uint64_t)head->body_bytes > grant->mode->max_body_bytes)
        return (struct refusal){ 413, "size" };
    gate->in_flight = true;
    return (struct refusal){ 0 };
}

struct refusal gate_rebuild(const struct gate *gate, const struct head *head, struct span body,
                            jv *ret, struct rts_err *err)
{
    JV_AUTO parsed = jv_invalid();
    struct json_bounds bounds = { .max_bytes = gate->grant->mode->max_body_bytes };
    if (json_parse(body, &bounds, &parsed, err) < 0)
        return err->code == RTS_TOO_LARGE ? (struct refusal){ 413, "size" }
                                          : (struct refusal){ 400, "json" };
    if (head->route->rebuild(head->entry, parsed, ret, err) < 0)
        return err->code == RTS_REFUSED ? (struct refusal){ 403, "not_granted" }
                                        : (struct refusal){ 400, "payload" };
    return (struct refusal){ 0 };
}
