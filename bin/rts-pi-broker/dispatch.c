/*
 * Judges each call before its body is read: the phase, the budget, the calls in flight and their
 * memory. The front is not trusted with any of that, and is never told whether there is a turn.
 */
#include "dispatch.h"

#include "base/text.h"

#include <sys/param.h>

/* clang-format off */
#define EACH_CALL(c, d) \
    for (struct pending_call *(c) = (d)->calls; (c) < (d)->calls + (d)->n_calls; (c)++)
#define EACH_PROCESS(p, d) \
    for (struct upstream_process *(p) = (d)->processes; (p) < (d)->processes + PI_MAX_PROCESSES; (p)++)
/* clang-format on */

static void remove_call(struct dispatch *dispatch, struct pending_call *call)
{
    note_free(&call->note);
    struct pending_call *end = dispatch->calls + dispatch->n_calls--;
    memmove(call, call + 1, (size_t)(end - call - 1) * sizeof *call);
}

void dispatch_free(struct dispatch *dispatch)
{
    deadline_t deadline = deadline_in(PI_WIND_DOWN_MS);
    while (dispatch->n_calls > 0)
        remove_call(dispatch, dispatch->calls);
    EACH_PROCESS(process, dispatch)
        if (upstream_process_exists(process))
            upstream_process_retire(process);
    EACH_PROCESS(process, dispatch)
        upstream_process_end(process, deadline);
    scope_free(&dispatch->scope);
}

static bool is_free(const struct permit *permit)
{
    return permit->handler->kind == CALL_FREE;
}

/* Each free route has its own limit on calls at once, and all the other routes share one. */
static bool share_limit(const struct permit *a, const struct permit *b)
{
    return is_free(a) || is_free(b) ? a == b : true;
}

static bool is_abandoned(const struct pending_call *call)
{
    return poll(&(struct pollfd){ .fd = call->note.fd }, 1, 0) > 0;
}

/* A call that follows one which the worker has given up waits for it to end, and is not refused. */
static bool is_crowded(struct dispatch *dispatch, const struct permit *permit)
{
    int others = 0;
    EACH_CALL(call, dispatch)
        others += share_limit(call->note.permit, permit) && !is_abandoned(call);
    return others >= routes_timing(permit).at_once || dispatch->n_calls == PI_MAX_PENDING_CALLS;
}

static struct refusal admit(struct dispatch *dispatch, struct pending_call *call)
{
    struct scope *scope = &dispatch->scope;
    struct route_timing timing = routes_timing(call->note.permit);
    struct monitor *monitor = timing.opens_at == PHASE_IDLE ? &dispatch->idle : &scope->monitor;
    call->monitor = monitor;
    if (timing.opens_at > PHASE_IDLE && (scope->closed || scope->phase < timing.opens_at ||
                                         deadline_left_ms(monitor->deadline) == 0))
        return (struct refusal){ timing.closed_status, "ended" };
    if (is_crowded(dispatch, call->note.permit))
        return (struct refusal){ 429, "in_flight" };
    return monitor_admit(monitor, &call->note);
}

int dispatch_take_note(struct dispatch *dispatch, struct rts_err *err)
{
    struct pending_call call = { NO_NOTE };
    int r = monitor_read_note(dispatch->idle.grant, ORDER_PEER_FD, &call.note, err);
    struct refusal refusal =
        r > 0 && call.note.fd >= 0 ? admit(dispatch, &call) : (struct refusal){ 0 };
    if (r > 0 && call.note.fd >= 0 && !refusal.status) {
        dispatch->calls[dispatch->n_calls++] = call;
        return 1;
    }
    if (r > 0)
        monitor_refuse(&dispatch->scope.monitor, &call.note, refusal, err);
    note_free(&call.note);
    return r;
}

void dispatch_take_report(struct dispatch *dispatch, struct upstream_process *process)
{
    JV_AUTO report = jv_invalid();
    AUTO_CLOSE int none = -1;
    if (link_receive(process->link, &report, &none) == -EAGAIN)
        return;
    process->busy = false;
    EACH_CALL(call, dispatch) {
        if (call->process != process)
            continue;
        if (call->monitor == &dispatch->scope.monitor)
            scope_note_call(&dispatch->scope, call->note.permit, report);
        remove_call(dispatch, call);
        return;
    }
}

void dispatch_pass_answer(struct dispatch *dispatch, const char *id, struct span line)
{
    int64_t number = 0;
    IGNORE(text_to_int(id, 0, INT64_MAX, &number));
    EACH_PROCESS(process, dispatch) {
        if (!upstream_process_exists(process) || process->number != number / UPSTREAM_PROCESS_IDS ||
            !(process->busy || process->retired))
            continue;
        line_writer_add_text(&process->to, line);
        EACH_CALL(call, dispatch)
            call->answered |= call->process == process && is_free(call->note.permit);
    }
}

/* The front does not keep a body that is larger than its route allows. */
static size_t held_bytes(const struct pending_call *call)
{
    return call->note.bytes > call->note.permit->route.max_body_bytes ? 0 : call->note.bytes;
}

static bool has_room(struct dispatch *dispatch, const struct pending_call *waiting)
{
    int running = 0;
    size_t bytes = held_bytes(waiting);
    EACH_CALL(call, dispatch) {
        running += call->process && share_limit(call->note.permit, waiting->note.permit);
        bytes += call->process ? held_bytes(call) : 0;
    }
    return running < routes_timing(waiting->note.permit).at_once && bytes <= PI_MAX_BODIES_BYTES;
}

/* A turn has one instance of a server with a command, so one process makes all calls to it. */
static const struct mcp_server *server_to_run(const struct permit *permit)
{
    return permit->server && permit->server->command ? permit->server : NULL;
}

/* Takes the first that is idle, so that calls which follow each other share a connection. */
static struct upstream_process *choose_process(struct dispatch *dispatch,
                                               const struct pending_call *call)
{
    const struct mcp_server *server = server_to_run(call->note.permit);
    struct upstream_process *vacant = NULL;
    EACH_PROCESS(process, dispatch) {
        if (!upstream_process_exists(process))
            vacant = vacant ?: process;
        else if (process->monitor == call->monitor && !process->retired &&
                 process->runs == server &&
                 process->takes_free_calls == is_free(call->note.permit) &&
                 (server || !process->busy))
            return process->busy ? NULL : process;
    }
    return vacant;
}

static int start(struct dispatch *dispatch, struct pending_call *call)
{
    const struct permit *permit = call->note.permit;
    struct upstream_process *process =
        has_room(dispatch, call) ? choose_process(dispatch, call) : NULL;
    if (!process)
        return 0;
    int r = upstream_process_exists(process)
                ? 0
                : upstream_process_start(call->monitor, ++dispatch->processes_started, process);
    if (r < 0)
        return r;
    process->takes_free_calls = is_free(permit);
    process->runs = server_to_run(permit);
    process->busy = true;
    call->process = process;
    const char *server = permit->server ? permit->server->endpoint.server : NULL;
    JV_AUTO note = JSON_OBJECT_OF("route", permit->route.path, "bytes", held_bytes(call), "session",
                                  json_peek(call->monitor->sessions, server));
    return link_send(process->link, note, call->note.fd);
}

/* Retires the scope's processes. One whose call rts-session has answered may first pass that on. */
static deadline_t wind_down(struct dispatch *dispatch)
{
    dispatch->cut_at = dispatch->cut_at ?: deadline_in(PI_ANSWER_GRACE_MS);
    bool is_sparing = deadline_left_ms(dispatch->cut_at) > 0;
    EACH_PROCESS(process, dispatch) {
        bool is_spared = false;
        EACH_CALL(call, dispatch)
            is_spared |= call->process == process && call->answered && is_sparing;
        if (process->monitor == &dispatch->scope.monitor && !is_spared)
            upstream_process_retire(process);
    }
    return is_sparing ? dispatch->cut_at : NO_DEADLINE;
}

int dispatch_advance(struct dispatch *dispatch, deadline_t *ret, struct rts_err *err)
{
    struct scope *scope = &dispatch->scope;
    deadline_t expiry =
        MIN(scope->monitor.deadline, NO_DEADLINE - PI_EXPIRY_GRACE_MS) + PI_EXPIRY_GRACE_MS;
    scope->closed |= deadline_left_ms(expiry) == 0;
    if (!scope->closed)
        dispatch->cut_at = 0;
    *ret = scope->closed ? wind_down(dispatch) : expiry;

    for (size_t i = 0; i < dispatch->n_calls;) {
        struct pending_call *call = &dispatch->calls[i];
        bool is_too_late = scope->closed && call->monitor == &scope->monitor;
        if (!call->process && (is_too_late || is_abandoned(call))) {
            remove_call(dispatch, call);
            continue;
        }
        int r = call->process ? 0 : start(dispatch, call);
        if (r < 0)
            return rts_fail_errno(err, r, RTS_SYSTEM, "cannot start a call");
        i++;
    }
    return 0;
}

bool dispatch_is_drained(const struct dispatch *dispatch)
{
    for (size_t i = 0; i < dispatch->n_calls; i++)
        if (dispatch->calls[i].monitor == &dispatch->scope.monitor)
            return false;
    for (size_t i = 0; i < PI_MAX_PROCESSES; i++)
        if (dispatch->processes[i].monitor == &dispatch->scope.monitor)
            return false;
    return true;
}
