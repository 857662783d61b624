/*
 * A runner does for one turn at a time what rts-turn does. It starts a sandbox before the turn has
 * come, and it answers the caller before it takes that sandbox apart. After a plain turn it starts
 * another, with a new front; after any other it ends, and so does its monitor.
 */
#include "bounds.h"
#include "protocol.h"
#include "roles.h"

#include "base/io.h"
#include "cli/cli.h"
#include "launch/rundir.h"
#include "proc/keeper.h"
#include "secret/secret.h"
#include "turn/turn.h"
#include "json/lines.h"
#include "json/result.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>

static void say_ready(int link, const char *problem)
{
    JV_AUTO note = JSON_OBJECT_OF("route", "ready", "problem", problem);
    IGNORE(link_send(link, note, -1));
}

/* An engine starts a container in its own time, so a sandbox may also fail while it waits. */
static void prepare_and_wait(struct turn *turn, const struct plan *plan, int link)
{
    struct rts_err err = { 0 };
    int r = turn_prepare(turn, plan, &err);
    if (r == 0) {
        say_ready(link, NULL);
        struct pollfd fds[] = { { link, POLLIN }, { turn->sandbox.proc.exit_socket, POLLIN } };
        if (wait_poll(fds, ARRAY_LEN(fds), NO_DEADLINE) == 0 && fds[0].revents)
            return;
        if (sandbox_finish(&turn->sandbox, &err) == 0 || err.code == RTS_CANCELLED)
            error_record(&err, RTS_SYSTEM,
                         "a sandbox or its front ended while it waited for a turn");
        turn_end_sandbox(turn);
    }
    say_ready(link, err.message);
}

static int read_input(int file, jv *ret, struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    IGNORE(io_read_sealed(file, RTS_MAX_STEP_BYTES, &text));
    struct json_bounds bounds = { .max_depth = RTS_MAX_JSON_DEPTH + 1 };
    return json_parse(span_from(buf_span(&text), strcspn(buf_str(&text), "\n")), &bounds, ret, err);
}

/* The request is freed on return, since it may be large. */
static int take_request(struct plan *plan, jv note, int file, bool *has_host, jv *trace,
                        struct rts_err *err)
{
    JV_AUTO input = jv_invalid();
    JV_AUTO request = jv_invalid();
    if (read_input(file, &input, err) < 0 || request_find(input, &request, err) < 0)
        return -1;
    *has_host = json_get_bool(input, "host");
    JV_AUTO earlier =
        JSON_OBJECT_OF("startedAt", wall_clock_ms() - json_get_int(note, "waitedMs", 0));
    json_extend(&earlier, json_peek(input, "trace"));
    if (plan_take_request(plan, request, err) == 0 &&
        turn_trace(plan, &plan->request.caller, earlier, trace, err) == 0)
        return 0;
    /* A request with a bad attachment is free, but the quotas have counted it already. */
    struct caller caller = caller_from_json(request);
    quota_return_turn(plan, &caller, admission_counted(note), false, err);
    return -1;
}

static int run(struct turn *turn, struct plan *plan, jv note, int *file, jv *reply,
               struct rts_err *err)
{
    struct broker_order order = { plan, &plan->job, fcntl(ROLE_KEYS_FD, F_DUPFD_CLOEXEC, 0) };
    JV_AUTO trace = jv_invalid();
    int r = take_request(plan, note, *file, &order.has_host, &trace, err);
    fd_close(file);
    turn->admission.counted = admission_counted(note);
    turn->admission.has_waited = json_get_bool(note, "hasWaited");
    turn->admission.is_ordered = true;
    return r ?: turn_run(turn, order, trace, reply, err);
}

/* Returns whether we have told the master that we go on. */
static bool answer(struct turn *turn, int link, bool may_go_on, int r, jv reply,
                   const struct rts_err *err)
{
    JV_AUTO result = cli_result(r, reply, err);
    struct line_writer caller = { STDOUT_FILENO };
    line_writer_add(&caller, result);
    if (line_writer_backlog(&caller) == 0)
        shutdown(STDOUT_FILENO, SHUT_WR);

    const char *outcome = r < 0                ? error_code_name(err->code)
                          : r == TURN_REPLAYED ? "replayed"
                                               : "ok";
    JV_AUTO note = JSON_OBJECT_OF("route", "result", "outcome", outcome, "usage",
                                  r == TURN_REPLAYED ? jv_invalid() : json_peek(reply, "usage"));
    IGNORE(link_send(link, note, -1));
    for (size_t i = 0; i < err->n_warnings; i++)
        cli_say("warning: %s", err->warnings[i]);
    if (r < 0 && error_exit_status(err->code) == RTS_EXIT_OPERATOR)
        cli_say("%s", err->message);

    /* A caller that is slow to read must not hold the channel. */
    turn_state_close(&turn->state);
    JV_AUTO freed = JSON_OBJECT_OF("route", "free");
    bool goes_on =
        may_go_on && line_writer_backlog(&caller) == 0 && link_send(link, freed, -1) == 0;
    if (!goes_on)
        shutdown(link, SHUT_RDWR);
    IGNORE(io_write_all(STDOUT_FILENO, span_from(buf_span(&caller.data), caller.sent),
                        deadline_in(SERVE_WRITE_MS)));
    shutdown(STDOUT_FILENO, SHUT_WR);
    buf_free(&caller.data);
    return goes_on;
}

/* The caller's connection becomes our stdin and stdout, as under rts-turn --host. */
static int take_connection(int link)
{
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int connection = -1;
    int r = link_await(link, &note, &connection);
    if (r == 0 && (dup2(connection, STDIN_FILENO) < 0 || dup2(connection, STDOUT_FILENO) < 0))
        return -errno;
    return r ?: cancel_watch(STDIN_FILENO, POLLRDHUP) ?: cancel_watch(link, 0);
}

static int drop_connection(int link)
{
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    cancel_unwatch(STDIN_FILENO);
    cancel_unwatch(link);
    return dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ? -errno : 0;
}

/* The master has waited until the turn's place in a shared store leads. */
static int take_place(int link, jv described, struct store_place *ret)
{
    JV_AUTO note = jv_invalid();
    int r = jv_is_valid(described) ? link_await(link, &note, &ret->socket) : 0;
    snprintf(ret->claim.token, sizeof ret->claim.token, "%s",
             json_get_text(described, "token").data);
    ret->leads = true;
    return r;
}

/* Returns whether `turn` is ready to be prepared again. */
static bool serve_one(struct turn *turn, const struct plan *usual, int link, bool is_last)
{
    AUTO_PLAN plan = plan_borrow(usual);
    JV_AUTO note = jv_invalid();
    JV_AUTO reply = jv_invalid();
    AUTO_CLOSE int file = -1;
    struct rts_err err = { 0 };
    prepare_and_wait(turn, &plan, link);

    cancel_hold(); /* a front that has died is replaced once the turn has come */
    bool has_turn = link_await(link, &note, &file) == 0 && take_connection(link) == 0 &&
                    take_place(link, json_peek(note, "place"), &turn->admission.shared_place) == 0;
    cancel_release();
    bool goes_on = false;
    if (has_turn) {
        int r = run(turn, &plan, note, &file, &reply, &err);
        /* A caller that is still there has not asked for this, and may try again or elsewhere. */
        err.retryable |= r < 0 && err.code == RTS_CANCELLED && !turn_caller_has_left();
        cancel_hold();
        goes_on =
            answer(turn, link, r == 0 && !is_last && turn_is_reusable(turn, usual), r, reply, &err);
        cancel_release();
    }
    if (goes_on && drop_connection(link) == 0) {
        turn_clear(turn);
        return true;
    }
    cancel_hold();
    turn_release(turn);
    return false;
}

static void sweep(const void *context)
{
    const struct plan *plan = context;
    cgroup_sweep(plan->run_root, SIZE_MAX);
    rundir_sweep(plan->run_root, SIZE_MAX);
}

int role_runners(const struct plan *plan)
{
    memory_return_eagerly();
    sweep(plan); /* an earlier service may have been killed together with its keepers */
    int link = spawner_serve();
    /*
     * A container has a keeper of its own, which must outlive us in order to remove it. It also
     * takes so long to start that nothing would be gained by serving another turn.
     */
    bool goes_on = str_eq(plan->driver, "bwrap");
    if ((goes_on && keeper_stand(sweep, plan) < 0) || cancel_init() < 0)
        return RTS_EXIT_OPERATOR;
    spawner_ignore_signals();
    if (spawner_number() % SERVE_SWEEP_EVERY != 0)
        lease_skip_partial_sweeps();
    struct turn turn = { .monitors = ROLE_MONITORS_FD };
    for (int64_t left = goes_on ? plan->serve.runner_turns : 1;
         serve_one(&turn, plan, link, left == 1); left--)
        secret_wipe_stack(); /* the heap was overwritten as it was freed */
    return RTS_EXIT_OK;
}
