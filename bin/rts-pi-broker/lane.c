/* A lane's life. Distrusts each call's note and socket, which come from the serving half. */
#include "lane.h"

#include "bounds.h"

#include "base/io.h"
#include "cli/cli.h"
#include "pi/relay.h"
#include "serve/link.h"
#include "serve/monitor.h"
#include "json/result.h"

#include <sys/socket.h>

enum { LINK_FD = 3 };

/* False if the serving half has refused the body, or the worker never sent it. */
static bool await_request(const struct call *call)
{
    char first;
    return send(call->fd, LINK_GO_AHEAD, LINK_STATUS_DIGITS, MSG_DONTWAIT | MSG_NOSIGNAL) > 0 &&
           wait_fd(call->fd, POLLIN, call->deadline) == 0 &&
           recv(call->fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
}

static void tell_outcome(struct call *call, int r, int64_t duration_ms, const struct rts_err *err)
{
    struct host *host = &call->monitor->host;
    for (size_t i = 0; i < err->n_warnings; i++) {
        JV_AUTO message = json_format("%s: %s", call->target, err->warnings[i]);
        JV_AUTO warning = JSON_OBJECT_OF("event", "warning", "message", message);
        host_tell(host, warning);
    }
    if (r < 0 && err->code != RTS_CANCELLED) {
        JV_AUTO failure = JSON_OBJECT_OF("event", "failure", "route", call->target, "durationMs",
                                         duration_ms, "error", json_give(result_error(err)));
        host_tell(host, failure);
    }
    /* Or a worker could pile up here the bodies of calls that it has cancelled. */
    host_flush(host, NO_DEADLINE);
}

/* Gives the report. Its "ok" is absent for a call that was cancelled or never made. */
static jv carry_out(struct monitor *monitor, jv note, int fd)
{
    const char *target = json_get_str(note, "route");
    struct call call = monitor_call(monitor, jv_invalid());
    call.route = grant_find(monitor->grant, target, &call.entry);
    call.target = target;
    call.headers = json_peek(note, "headers");
    call.max_request_bytes = (size_t)json_get_int(note, "bytes", 0) + PI_REBUILD_GROWTH_BYTES;
    call.fd = fd;
    if (!call.route || !await_request(&call))
        return JSON_OBJECT_OF("route", target);

    struct rts_err err = { 0 };
    deadline_t started = deadline_in(0);
    monitor->usage = (struct usage){ 0 };
    json_set(&monitor->learned, target, json_peek(note, "learned"));
    int r = monitor_answer(&call, &err);
    tell_outcome(&call, r, deadline_in(0) - started, &err);

    jv report = monitor_report(monitor);
    json_set(&report, "route", target);
    json_set(&report, "learned", json_peek(monitor->learned, target));
    if (r < 0)
        json_delete(&report, "ok");
    if (r < 0 && err.code != RTS_CANCELLED)
        json_set_take(&report, "failure", result_error(&err));
    return report;
}

static int serve(const struct grant *grant, int64_t number)
{
    AUTO_MONITOR monitor = {
        .grant = grant,
        .host = { .last_id = number * LANE_IDS, .is_ours = true, .bounds = RELAY_LINE_BOUNDS },
    };
    int r = cancel_init() ?: cancel_watch(LINK_FD, POLLRDHUP);
    while (r == 0 && (r = wait_fd(LINK_FD, POLLIN, NO_DEADLINE)) == 0) {
        JV_AUTO note = jv_invalid();
        AUTO_CLOSE int fd = -1;
        r = link_receive(LINK_FD, &note, &fd);
        JV_AUTO report = r == 0 ? carry_out(&monitor, note, fd) : jv_invalid();
        r = r ?: link_send(LINK_FD, report, -1);
    }
    monitor_finish_routes(&monitor);
    return r == -ECANCELED ? RTS_EXIT_OK : RTS_EXIT_OPERATOR;
}

int lane_start(const struct grant *grant, int64_t number, struct lane *ret)
{
    AUTO_CLOSE_PAIR int link[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int lines[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, lines) < 0)
        return -errno;
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid == 0) {
        const int kept[] = { lines[1], lines[1], STDERR_FILENO, [LINK_FD] = link[1] };
        cancel_forget();
        exit(proc_arrange_fds(kept, ARRAY_LEN(kept)) < 0 ? RTS_EXIT_OPERATOR
                                                         : serve(grant, number));
    }
    *ret = (struct lane){
        .proc = { .pid = pid, .leash = -1 },
        .number = number,
        .link = fd_take(&link[0]),
        .from = { .fd = lines[0], .max = RELAY_MAX_LINE_BYTES },
        .to = { .fd = lines[0] },
        .grant = grant,
    };
    fd_take(&lines[0]);
    return 0;
}

void lane_retire(struct lane *lane)
{
    shutdown(lane->link, SHUT_WR);
    lane->retired = true;
}

void lane_end(struct lane *lane, deadline_t deadline)
{
    if (!lane_exists(lane))
        return;
    fd_close(&lane->from.fd);
    cancel_hold();
    IGNORE(wait_fd(lane->link, 0, deadline));
    cancel_release();
    proc_end(&lane->proc);
    fd_close(&lane->link);
    buf_free(&lane->from.data);
    buf_free(&lane->to.data);
    *lane = (struct lane){ 0 };
}
