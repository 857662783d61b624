/*
 * Admits, carries out and records a worker's calls. The front is not trusted either, since it
 * parses the worker's bytes: the route is looked up, the budget counted and the request rebuilt
 * here again.
 */
#include "monitor/monitor.h"

#include "audit/audit.h"
#include "base/digest.h"
#include "base/io.h"
#include "conversation/chat.h"
#include "front/bounds.h"
#include "mcp/headers.h"
#include "monitor/bounds.h"
#include "monitor/reply.h"
#include "secret/secret.h"
#include "json/result.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/param.h>

struct monitor monitor_make(const struct broker_order *order, const struct grant *grant)
{
    return (struct monitor){
        .plan = order->plan,
        .job = order->job,
        .grant = grant,
        .caller = order->plan->request.caller,
        .trace_id = order->trace_id,
        .claim = order->claim,
        .copy = order->copy,
        .deadline = order->deadline,
        .calls_left = order->job->max_calls,
        .max_output_tokens = order->max_output_tokens ?: order->job->max_output_tokens,
        .has_host = order->has_host,
        .host = HOST_ON_STDIO,
        .images = order->plan->request.images,
    };
}

void monitor_free(struct monitor *monitor)
{
    host_close(&monitor->host);
    jv_free(monitor->called);
    jv_free(monitor->records);
    jv_free(monitor->failure);
    jv_free(monitor->model.learned);
    jv_free(monitor->model.foreign_calls);
    buf_free(&monitor->shown);
    if (jv_is_valid(monitor->image_data))
        free(monitor->images.list.items);
    jv_free(monitor->image_data);
    jv_free(monitor->sessions);
    jv_free(monitor->described);
    *monitor = (struct monitor){ 0 };
}

static int check_server(const struct job *job, const struct mcp_server *server, struct rts_err *err)
{
    size_t index = (size_t)(server - job->servers.items);
    LIST_EACH(tool, server->tools)
        if (mcp_header_check_schema(json_peek(tool->spec, "parameters"), err) < 0)
            return rts_context(err, "mcp[%zu]: tools[%zu].parameters", index,
                               (size_t)(tool - server->tools.items));
    if (server->command || upstream_check(&server->endpoint, err) == 0)
        return 0;
    if (job->kind == JOB_TURN)
        return rts_context(err, "mcp[%zu]", index);
    return rts_context(err, "%s: server %s", job->kind == JOB_PI ? "pi.mcp" : "precheck.servers",
                       server->endpoint.server);
}

static int check_model(const struct endpoint *endpoint, bool has_host, struct rts_err *err)
{
    if (endpoint->key.source == SECRET_HOST && !has_host)
        return rts_fail(err, RTS_BAD_CONFIG, "%s: comes from the host, which needs --host",
                        endpoint->key_setting);
    return endpoint->url ? upstream_check(endpoint, err) : 0;
}

int monitor_check_job(const struct job *job, bool has_host, struct rts_err *err)
{
    if (check_model(&job->model.endpoint, has_host, err) < 0)
        return -1;
    LIST_EACH(model, job->fallbacks)
        if (check_model(&model->endpoint, has_host, err) < 0)
            return rts_context(err, "fallbacks[%zu]", (size_t)(model - job->fallbacks.items));
    LIST_EACH(server, job->servers)
        if (check_server(job, server, err) < 0)
            return -1;
    return 0;
}

void note_free(struct note *note)
{
    jv_free(note->json);
    fd_close(&note->fd);
}

int monitor_read_note(const struct grant *grant, int link, struct note *ret, struct rts_err *err)
{
    int r = link_receive(link, &ret->json, &ret->fd);
    if (r < 0)
        return r == -EAGAIN ? 0
                            : rts_fail_errno(err, r, RTS_SYSTEM, "the broker's front has failed");
    ret->permit = grant_find(grant, json_get_str(ret->json, "route"));
    ret->bytes = (size_t)MAX(json_get_int(ret->json, "bytes", 0), 0);
    if (ret->fd >= 0 && (!ret->permit || io_set_nonblocking(ret->fd) < 0))
        return rts_fail(err, RTS_SYSTEM, "the broker's front asked for more than was granted");
    return 1;
}

struct refusal monitor_admit(struct monitor *monitor, const struct note *note)
{
    const struct route *route = &note->permit->route;
    bool is_free = note->permit->handler->kind == CALL_FREE;
    if (deadline_left_ms(monitor->deadline) == 0)
        return (struct refusal){ 410, "ended" };
    if (!is_free && monitor->calls_left <= 0)
        return (struct refusal){ monitor->grant->failure_status[RTS_QUOTA], "budget" };
    monitor->calls_left -= !is_free;
    if (route->shape->body == BODY_JSON && note->bytes > route->max_body_bytes)
        return (struct refusal){ 413, "size" };
    return (struct refusal){ 0 };
}

static void audit(struct monitor *monitor, struct audit_entry *entry, struct rts_err *err)
{
    entry->turn = monitor->trace_id;
    audit_write(monitor->plan, &monitor->caller, entry, err);
}

void monitor_refuse(struct monitor *monitor, const struct note *note, struct refusal refusal,
                    struct rts_err *err)
{
    const struct permit *permit = note->permit;
    const char *rule = refusal.rule ?: json_get_text(note->json, "rule").data;
    if (note->fd >= 0)
        reply_failure(&(struct call){ monitor, .permit = permit, .fd = note->fd }, refusal.status);
    if (monitor->grant->refusals_count &&
        str_in(rule, STR_LIST("method", "query", "header", "credential", "route")))
        monitor->calls_left--;

    /* A target that was not granted is the guest's own text, and so is not logged. */
    struct audit_entry entry = {
        .event = "refusal",
        .route = permit ? permit->logged_as : NULL,
        .decision = "refused",
        .rule = chat_is_name(rule, RTS_MAX_NAME_CHARS) ? rule : NULL,
    };
    bool is_flood = ++monitor->refusals > MONITOR_MAX_AUDITED_REFUSALS;
    if (!is_flood)
        audit(monitor, &entry, err);

    struct rts_err failure = { 0 };
    if (str_eq(rule, "budget"))
        error_record(&failure, RTS_CALL_LIMIT, "all %" PRId64 " calls of maxCalls are spent",
                     monitor->job->max_calls);
    else
        error_record(&failure, RTS_WORKER_FAILED, "the broker refused the worker's request: %.300s",
                     json_get_str(note->json, "detail") ?: rule);
    /* A retry after the deadline must not replace the failure that caused the retry. */
    if (permit && permit->handler->kind == CALL_MODEL && !str_eq(rule, "ended"))
        json_replace_take(&monitor->failure, result_error(&failure));
    else if (permit && permit->handler->kind != CALL_MODEL && !is_flood)
        rts_warn(err, "%s: %s", permit->logged_as, failure.message);
}

/* Returns false if the front has refused the body, or the worker has not sent it. */
static bool await_call(const struct monitor *monitor, int fd)
{
    int unread = 0;
    return io_write_all(fd, span_of(LINK_GO_AHEAD), monitor->deadline) == 0 &&
           wait_fd(fd, POLLIN, monitor->deadline) == 0 && ioctl(fd, FIONREAD, &unread) == 0 &&
           unread > 0;
}

static int carry_out(struct call *call, size_t body_bytes, jv *ret, struct rts_err *err)
{
    const struct route *route = &call->permit->route;
    const struct grant *grant = call->monitor->grant;
    /* The front has wrapped the body, which adds a level and a few values. */
    body_bytes = MIN(body_bytes, route->max_body_bytes);
    struct json_bounds bounds = {
        body_bytes + MIN(8 * body_bytes, FRONT_REBUILD_GROWTH_BYTES) + LINK_MAX_NOTE_BYTES,
        (grant->rules.max_values ?: RTS_MAX_JSON_VALUES) + 8,
        RTS_MAX_JSON_DEPTH + 1,
    };
    JV_AUTO asked = jv_invalid();
    if (json_read(call->fd, &bounds, call->deadline, &asked, err) < 0 ||
        route_rebuild(route, asked, &asked, err) < 0 || call_check_claim(call, err) < 0)
        return -1;
    call->headers = json_peek(asked, "headers");
    jv request = route->shape->body == BODY_JSON ? json_peek(asked, "body") : asked;
    if (call->permit->handler->run(call, request, ret, err) < 0)
        return -1;
    if (json_size(*ret) > grant->max_answer_bytes)
        return rts_fail(err, RTS_UPSTREAM, "the answer is larger than %zu bytes",
                        grant->max_answer_bytes);
    return 0;
}

static void record_call(struct call *call, struct audit_entry line, int r, struct rts_err *err)
{
    struct monitor *monitor = call->monitor;
    enum call_kind kind = call->permit->handler->kind;
    bool was_cancelled = r < 0 && err->code == RTS_CANCELLED;
    if (kind == CALL_FREE)
        return;
    audit_set_outcome(&line, r, err);
    if (kind == CALL_MODEL)
        line.model = model_current(monitor->job, &monitor->model)->name;
    if (r == 0 && *call->refusal) {
        line.decision = "refused";
        line.rule = call->refusal;
    }
    audit(monitor, &line, err);
    /* A call that the worker broke off may have been billed all the same. */
    monitor->served |=
        r == 0 || kind == CALL_TOOL || (was_cancelled && deadline_left_ms(call->deadline) > 0);
    if (kind == CALL_MODEL && !was_cancelled)
        json_replace_take(&monitor->failure, r < 0 ? result_error(err) : jv_invalid());
}

int monitor_answer(struct monitor *monitor, const struct note *note, struct rts_err *err)
{
    if (!await_call(monitor, note->fd))
        return 1;
    struct call call = call_begin(monitor);
    call.permit = note->permit;
    call.fd = note->fd;
    struct usage before = monitor->usage;
    deadline_t started = deadline_in(0);

    /* If the worker hangs up, the front closes the call's socket, which cancels the call. */
    JV_AUTO answer = jv_invalid();
    int r = cancel_watch(call.fd, 0);
    r = r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot take a call")
              : carry_out(&call, note->bytes, &answer, err);
    cancel_unwatch(call.fd);
    secret_wipe_stack();

    struct audit_entry line = {
        .event = "call",
        .route = call.permit->logged_as,
        .duration_ms = deadline_in(0) - started,
        .used = usage_since(&monitor->usage, &before),
    };
    record_call(&call, line, r, err);
    struct rts_err untaken = { 0 };
    if (r < 0)
        reply_failure(&call, call.failure_status ?: monitor->grant->failure_status[err->code] ?: 502);
    else if (call.reply == REPLY_NONE)
        IGNORE(reply_value(&call, 200, answer, &untaken));
    return r;
}

void monitor_audit_flood(struct monitor *monitor, struct rts_err *err)
{
    struct audit_entry flood = {
        .event = "refusal",
        .decision = "refused",
        .rule = "flood",
        .count = monitor->refusals - MONITOR_MAX_AUDITED_REFUSALS,
    };
    if (flood.count > 0)
        audit(monitor, &flood, err);
}

jv monitor_report(const struct monitor *monitor)
{
    JV_AUTO usage = usage_json(&monitor->usage);
    /* A channel remembers sizes only for its first model. */
    JV_AUTO sizes = json_pick(monitor->model.learned, STR_LIST("contextBytes", "outputTokens"));
    bool has_sizes = json_len(sizes) > 0 && monitor->model.fallbacks_taken == 0;
    struct digest digest = digest_of(buf_span(&monitor->shown));
    JV_AUTO shown = JSON_OBJECT_OF("bytes", monitor->shown.len, "digest", digest.hex);
    jv report =
        JSON_OBJECT_OF("ok", jv_true(), "model", model_current(monitor->job, &monitor->model)->name,
                       "usage", usage, "served", monitor->served, "tools", monitor->records,
                       "failure", monitor->failure, "sizes", has_sizes ? sizes : jv_invalid(),
                       "shown", monitor->plan->request.streams ? shown : jv_invalid());
    json_set(&report, "called", monitor->called);
    return report;
}
