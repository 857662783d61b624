/* The owner's side of a broker or a proxy: its directory, its socket and its processes. */
#include "launch/broker.h"

#include "base/file.h"
#include "base/io.h"
#include "launch/rundir.h"
#include "postgres/database.h"
#include "proc/spawner.h"
#include "sandbox/sandbox.h"
#include "secret/secret.h"
#include "json/lines.h"
#include "json/result.h"

#include <fcntl.h>
#include <sys/socket.h>

static const char *const programs[] = {
    [JOB_TURN] = "bin/rts-broker",
    [JOB_PRECHECK] = "bin/rts-broker",
    [JOB_PI] = "bin/rts-pi-broker",
    [JOB_EGRESS] = "bin/rts-egress",
};

int broker_take_keys(const struct plan *plan, const struct job *jobs, size_t count,
                     struct rts_err *err)
{
    AUTO_STRV names = { 0 };
    for (size_t i = 0; i < count; i++)
        plan_secret_variables(plan, &jobs[i], &names);
    int keys = secret_stash(strv_list(&names));
    secret_forget(plan);
    return keys < 0 ? rts_fail_errno(err, keys, RTS_SYSTEM, "cannot set the keys aside") : keys;
}

void broker_environment(bool starts_sandboxes, struct strv *env)
{
    proc_minimal_env(env);
    proc_inherit_env(env, STR_LIST("LD_LIBRARY_PATH", "OPENSSL_CONF"));
    if (starts_sandboxes)
        proc_inherit_env(env, SANDBOX_ENGINE_VARIABLES);
    /* libcurl's LDAP brings in GnuTLS, whose start-up we would never use. */
    strv_add(env, "GNUTLS_NO_IMPLICIT_INIT=1");
}

/* A socket cannot carry a -1, so /dev/null stands in for one. */
static int send_descriptors(int forked, struct proc_spec *spec)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < spec->n_fds; i++)
        spec->fds[i] = spec->fds[i] < 0 ? null : spec->fds[i];
    return io_send_fds(forked, span_of("order"), spec->fds, spec->n_fds, 0);
}

static int start_program(const struct broker_order *order, int peer, struct broker *broker,
                         struct rts_err *err)
{
    AUTO_FREE char *program = path_installed(programs[order->job->kind]);
    AUTO_CLOSE_PAIR int control[2] = { -1, -1 };
    AUTO_CLOSE int message = order_write(order);
    if (message < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0)
        return proc_fail_to_run(program, message < 0 ? message : -errno, err);

    bool uses_store =
        plan_is_shared(order->plan) && (order->job->kind == JOB_TURN || order->job->kind == JOB_PI);
    int database = uses_store ? database_socket(order->plan, err) : -1;
    if (uses_store && database < 0)
        return -1;
    AUTO_STRV env = { 0 };
    broker_environment(order->plan->shell.enabled || job_has_commands(order->job), &env);
    const struct images *images = &order->plan->request.images;
    struct proc_spec spec = {
        .argv = STR_LIST(program, "--attached"),
        .env = strv_list(&env),
        .cwd = "/",
        .fds = { order->has_host ? STDIN_FILENO : -1, order->has_host ? STDOUT_FILENO : -1,
                 STDERR_FILENO, control[1], peer, message, order->keys,
                 images->list.len > 0 ? images->file : -1, database },
        .n_fds = ORDER_FD_COUNT,
        .keep = PROC_UNKEPT,
    };
    int r = broker->forked >= 0 ? send_descriptors(broker->forked, &spec)
                                : proc_start(&spec, &broker->monitor);
    if (r < 0)
        return proc_fail_to_run(program, r, err);
    broker->control = fd_take(&control[0]);
    return 0;
}

/* Returns the worker's socket, listening. */
static int open_socket(const char *run_root, struct broker *ret, struct rts_err *err)
{
    if (!ret->socket_path) {
        *ret = (struct broker){
            .control = -1, .link = -1, .forked = -1, .fronts.name = "the fronts' fork server"
        };
        if (rundir_create(run_root, &ret->rundir, err) < 0)
            return -1;
        ret->socket_path = xasprintf("%s/" RUNDIR_SOCKET, ret->rundir.path);
    }
    int listener = io_unix_listen(ret->socket_path);
    return listener < 0
               ? rts_fail_errno(err, listener, RTS_SYSTEM, "cannot listen on %s", ret->socket_path)
               : listener;
}

/* Returns the front's end of the link, and keeps the monitor's. */
static int open_link(struct broker *broker, struct rts_err *err)
{
    int link[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot start a broker");
    broker->link = link[0];
    return link[1];
}

int broker_prepare(const char *run_root, const char *format, int monitors, struct broker *ret,
                   struct rts_err *err)
{
    if (ret->socket_path) /* only from the second turn on is it likely to pay */
        front_keep_server(format, &ret->fronts);
    AUTO_CLOSE int listener = open_socket(run_root, ret, err);
    AUTO_CLOSE int link = listener < 0 ? -1 : open_link(ret, err);
    if (link < 0 || front_start(format, &ret->fronts, listener, link, &ret->front, err) < 0)
        return -1;
    if (ret->forked < 0)
        ret->forked = spawner_ask(monitors);
    return ret->forked < 0 ? rts_fail_errno(err, ret->forked, RTS_SYSTEM, "cannot start a monitor")
                           : 0;
}

static int start_all(const struct broker_order *order, const char *format, struct broker *ret,
                     struct rts_err *err)
{
    AUTO_CLOSE int listener = open_socket(order->plan->run_root, ret, err);
    if (listener < 0)
        return -1;
    if (order->job->kind == JOB_EGRESS) /* it has a confined parser of its own */
        return start_program(order, listener, ret, err);
    /* The monitor goes first, because it has the most libraries to load. */
    AUTO_CLOSE int link = open_link(ret, err);
    if (link < 0 || start_program(order, ret->link, ret, err) < 0)
        return -1;
    return front_start(format, NULL, listener, link, &ret->front, err);
}

static int watch_monitor(const struct broker *broker, struct rts_err *err)
{
    int r = cancel_watch(broker->control, POLLIN);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot watch the broker") : 0;
}

int broker_start(const struct broker_order *order, const char *format, struct broker *ret,
                 struct rts_err *err)
{
    bool is_prepared = ret->socket_path != NULL;
    if ((is_prepared ? start_program(order, ret->link, ret, err)
                     : start_all(order, format, ret, err)) < 0)
        return -1;
    fd_close(&ret->link);
    return format && !order_has_tools_described(order) ? watch_monitor(ret, err) : 0;
}

int broker_describe_tools(struct broker *broker, const struct broker_order *order, jv *input,
                          struct rts_err *err)
{
    if (!order_has_tools_described(order))
        return 0;
    /* A monitor that has failed sends its report instead, which is left for broker_stop. */
    char start[sizeof "{\"mcp\""] = "";
    int r = wait_fd(broker->control, POLLIN, order->deadline);
    IGNORE(recv(broker->control, start, sizeof start - 1, MSG_PEEK | MSG_DONTWAIT));
    if (r < 0 || !str_eq(start, "{\"mcp\""))
        return rts_fail_errno(err, r ?: -EPIPE, RTS_SYSTEM,
                              "the broker has not described the tools");

    struct json_bounds bounds = { RTS_MAX_ENVELOPE_BYTES };
    JV_AUTO line = jv_invalid();
    size_t bytes;
    if (json_read_line(broker->control, &bounds, order->deadline, &line, err) < 0 ||
        plan_check_tools_fit(order->plan, json_peek(line, "mcp"), &bytes, err) < 0)
        return rts_context(err, "with the tools that are pinned");
    json_set(input, "mcp", json_peek(line, "mcp"));
    return watch_monitor(broker, err);
}

int broker_stop(struct broker *broker, int r, jv *ret, struct rts_err *err)
{
    struct json_bounds bounds = { .max_bytes = RTS_MAX_BROKER_REPORT_BYTES };
    struct rts_err fault = { 0 };
    JV_AUTO result = jv_invalid();
    bool has_monitor = broker_has_order(broker);
    if (has_monitor) {
        cancel_unwatch(broker->control);
        shutdown(broker->control, SHUT_WR);
    }
    r = front_collect(&broker->front, r, &result, err);
    bool was_signalled = r < 0 && err->code == RTS_CANCELLED && cancel_requested();
    cancel_hold();
    if (has_monitor)
        IGNORE(json_read_line(broker->control, &bounds, deadline_in(RTS_ANSWER_AT_END_MS), ret,
                              &fault));
    cancel_release();

    broker->is_reusable = json_get_bool(*ret, "isReusable");
    json_delete(ret, "isReusable");
    json_set(ret, "result", result);
    result_adopt_warnings(*ret, err);
    /* A service manager signals every process at once, even a monitor that is still loading. */
    if (!has_monitor || json_get_bool(*ret, "ok") || was_signalled || !jv_is_valid(result))
        return r;
    if (!json_has(*ret, "error"))
        return rts_fail(err, RTS_SYSTEM, "rts-broker died or hung during the turn");
    return result_adopt_error(json_peek(*ret, "error"), err);
}

static void await_monitor(struct broker *broker)
{
    if (broker_has_order(broker)) {
        /* Left to end by itself, it reaps its children, and they finish their audit lines. */
        AUTO_BUF rest = { 0 };
        cancel_unwatch(broker->control);
        shutdown(broker->control, SHUT_WR);
        cancel_hold();
        IGNORE(io_read_all(broker->control, RTS_MAX_BROKER_REPORT_BYTES,
                           deadline_in(2L * RTS_STOP_GRACE_MS), &rest));
        cancel_release();
        fd_close(&broker->control);
    }
}

void broker_clear(struct broker *broker)
{
    await_monitor(broker);
    front_release(&broker->front);
    unlink(broker->socket_path);
    broker->front = (struct front){ 0 };
    broker->is_reusable = false;
}

void broker_release(struct broker *broker)
{
    await_monitor(broker);
    proc_end(&broker->monitor);
    if (broker->socket_path) {
        int handle = broker->forked < 0 ? -1 : spawner_take_handle(broker->forked);
        spawner_kill(&handle);
        fd_close(&broker->forked);
        fd_close(&broker->link);
    }
    front_release(&broker->front);
    confined_end(&broker->fronts);
    rundir_remove(&broker->rundir);
    free(str_take(&broker->socket_path));
}
