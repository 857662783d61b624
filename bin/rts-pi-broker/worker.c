/* The routes that rts-session answers. What the worker says passes as JSON, for it to judge. */
#include "bounds.h"
#include "routes.h"

#include "serve/reply.h"

static int rebuild(jv settings, jv wrapped, jv *ret, struct rts_err *err)
{
    (void)settings, (void)err;
    bool is_problem = json_has_kind(wrapped, "problem", JSON_STRING);
    json_replace_take(ret, json_pick(wrapped, STR_LIST(is_problem ? "problem" : "body")));
    return 0;
}

static int relay(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    (void)ret;
    JV_AUTO question = JSON_OBJECT_OF("call", "worker", "route", call->route->path);
    JV_AUTO answer = jv_invalid();
    json_extend(&question, request);
    if (host_ask(&call->monitor->host, question, call->caller, call->deadline, &answer, err) < 0)
        return -1;
    int64_t status = json_get_int(answer, "status", 0);
    if (status < 200 || status > 599)
        return rts_fail(err, RTS_SYSTEM, "rts-session answered with no status");
    return reply_value(call, status, json_peek(answer, "body"), err);
}

/* clang-format off */
#define RELAYED(name, ...) \
    { .path = (name), .rebuild = rebuild, .call = relay, .free = true, .any_body = true, __VA_ARGS__ }

const struct route
    route_ready = RELAYED("/worker/ready", .at_once = 2, .max_body_bytes = PI_MAX_HANDSHAKE_BYTES),
    route_config = RELAYED("/worker/config", .at_once = 2, .get = true),
    route_next = RELAYED("/worker/next", .at_once = 1, .get = true),
    route_result = RELAYED("/worker/result", .at_once = 1, .max_body_bytes = PI_MAX_RESULT_BYTES,
                           .closed_status = 409),
    route_progress = RELAYED("/worker/progress", .at_once = 2, .max_body_bytes = PI_MAX_NOTICE_BYTES),
    route_compact = RELAYED("/compaction/compact", .at_once = 2, .max_body_key = "maxCompactionBytes"),
    route_report = RELAYED("/compaction/report", .at_once = 2, .max_body_bytes = PI_MAX_NOTICE_BYTES);
/* clang-format on */
