/* One sealed turn, from its place in the queue to its commit. */
#include "turn/turn.h"

#include "host/host.h"

static void release_sandbox(struct turn *turn)
{
    struct rts_err ignored = { 0 }; /* a later sweep removes whatever this leaves */
    cancel_hold();
    turn->sandbox.deadline = deadline_in(RTS_STOP_GRACE_MS / 2);
    if (turn->is_still_running && !turn->spec.confines_itself)
        IGNORE(sandbox_finish(&turn->sandbox, &ignored));
    cancel_release();
    sandbox_release(&turn->sandbox);
    proc_io_free(&turn->io);
    sandbox_spec_free(&turn->spec);
    turn->sandbox = (struct sandbox){ 0 };
    turn->is_still_running = false;
}

void turn_end_sandbox(struct turn *turn)
{
    release_sandbox(turn);
    cgroup_remove(&turn->cgroup);
    broker_release(&turn->broker);
    turn->broker = (struct broker){ 0 };
}

/* This comes after the commit, so that the disk works while the kernel takes the sandbox apart. */
void turn_release(struct turn *turn)
{
    turn_state_close(&turn->state);
    turn_end_sandbox(turn);
    jv_free(turn->input);
    jv_free(turn->run);
}

static bool has_same_limits(const struct sandbox_plan *a, const struct sandbox_plan *b)
{
    return a->memory_mb == b->memory_mb && a->pids == b->pids && a->cpus == b->cpus &&
           str_eq(a->require ?: "", b->require ?: "");
}

bool turn_is_reusable(const struct turn *turn, const struct plan *next)
{
    return turn->broker.is_reusable && has_same_limits(&turn->prepared_as, &next->sandbox);
}

void turn_clear(struct turn *turn)
{
    turn_state_close(&turn->state);
    bool had_one_process = turn->spec.confines_itself;
    release_sandbox(turn);
    /* A cgroup counts the processes that it has stopped, and the next turn would be blamed. */
    if (!had_one_process && cgroup_limit_hit(&turn->cgroup))
        cgroup_remove(&turn->cgroup);
    broker_clear(&turn->broker);
    jv_free(turn->input);
    jv_free(turn->run);
    *turn = (struct turn){ turn->monitors, .broker = turn->broker, .cgroup = turn->cgroup };
}

static bool has_bundled_worker(const struct plan *plan)
{
    return !plan->worker_root && !plan->sandbox.entrypoint && !plan->sandbox.image;
}

/* The worker then waits for its input. */
static int start_sandbox(struct turn *turn, const struct plan *plan, deadline_t deadline,
                         struct rts_err *err)
{
    turn->io = (struct proc_io){
        .is_fed_later = true,
        .stdout_fd = turn->broker.front.worker_stdout,
        .err.max = RTS_MAX_WORKER_STDERR_BYTES,
    };
    if (sandbox_spec_worker(&turn->spec, plan, plan->request.caller.channel,
                            turn->broker.socket_path, err) < 0)
        return -1;
    /* Our own worker starts no process, so it needs no init to reap them. */
    turn->spec.own_init = turn->spec.confines_itself =
        has_bundled_worker(plan) && str_eq(plan->driver, "bwrap");
    turn->spec.kept_cgroup = turn->monitors ? &turn->cgroup : NULL;
    /* Taking a sandbox apart would slow the commit, so it stays until the reply has been given. */
    if (turn->monitors && turn->spec.confines_itself)
        strv_add(&turn->spec.env, RTS_WORKER_STAYS "=1");
    return sandbox_start(&turn->spec, &turn->io, deadline, &turn->sandbox, err);
}

int turn_prepare(struct turn *turn, const struct plan *plan, struct rts_err *err)
{
    /* Our own worker has no more to say after a success, so the reply need not wait for its end. */
    const char *format = has_bundled_worker(plan) ? OUTPUT_EARLY : OUTPUT_SEALED;
    turn->prepared_as = plan->sandbox;
    if (broker_prepare(plan->run_root, format, turn->monitors, &turn->broker, err) == 0 &&
        start_sandbox(turn, plan, deadline_in(plan->turn_timeout_ms), err) == 0)
        return 0;
    turn_end_sandbox(turn);
    return -1;
}

/* A channel may have limits of its own, and any of the processes may have died while it waited. */
static bool is_prepared_for(const struct turn *turn, const struct sandbox_plan *wanted)
{
    struct pollfd ended[] = {
        { turn->sandbox.proc.exit_socket, POLLIN },
        { turn->broker.front.process.link, POLLIN },
        { turn->broker.forked, POLLRDHUP },
    };
    return turn->sandbox.proc.pid > 0 && poll(ended, ARRAY_LEN(ended), 0) == 0 &&
           has_same_limits(&turn->prepared_as, wanted);
}

static int start_broker(struct turn *turn, struct broker_order *order, struct rts_err *err)
{
    if (turn->monitors && !is_prepared_for(turn, &order->plan->sandbox)) {
        turn_end_sandbox(turn);
        if (turn_prepare(turn, order->plan, err) < 0)
            return -1;
    }
    int r = broker_start(order, OUTPUT_SEALED, &turn->broker, err);
    fd_close(&order->keys);
    return r;
}

static int run_worker(struct turn *turn, const struct broker_order *order, jv *input,
                      struct rts_err *err)
{
    /* Unless it is waiting already, the sandbox starts while the broker is still loading. */
    if (!turn->monitors && start_sandbox(turn, order->plan, order->deadline, err) < 0)
        return -1;
    if (broker_describe_tools(&turn->broker, order, input, err) < 0)
        return -1;
    turn->input = json_dumped(*input);
    sandbox_feed(&turn->sandbox, json_text(turn->input), order->deadline);
    store_expect_commit(&turn->state.store);
    int r = sandbox_collect(&turn->sandbox);
    turn->is_still_running = r == -ECANCELED && front_has_early_result(&turn->broker.front);
    if (!turn->is_still_running && sandbox_judge(&turn->sandbox, r, err) < 0)
        return -1;
    turn->run = JSON_OBJECT_OF("sandbox", json_give(sandbox_report(&turn->sandbox)));
    /* A turn that was stopped may wake up after its deadline, with a worker that has finished. */
    return deadline_left_ms(order->deadline) > 0 ? 0
                                                 : rts_fail(err, RTS_TIMEOUT, "the turn is late");
}

int turn_count_early(struct admission *admission, struct rts_err *err)
{
    bool is_repeat =
        admission->plan->quotas.len > 0 &&
        (admission->place.is_repeat || replies_have(admission->plan, admission->caller));
    return is_repeat ? 0 : admit_count(admission, err);
}

static int take_turn(struct turn *turn, struct broker_order *order, jv *ret, struct rts_err *err)
{
    const struct plan *plan = order->plan;
    struct admission *admission = &turn->admission;

    /* Refuse before waiting. A service has done both already. */
    if (admit_join(admission, plan->request.caller.channel, plan->turn_timeout_ms, err) < 0 ||
        (!admission->is_ordered && turn_count_early(admission, err) < 0) ||
        admit_wait(admission, err) < 0)
        return -1;

    /* Load the channel's history and notes. */
    turn->state.hurries = turn->monitors != 0;
    turn->state.store.place = admission->shared_place;
    admission->shared_place = (struct store_place){ 0 };
    if (turn_load(plan, admission->patience, &turn->state, err) < 0)
        return -1;
    if (jv_is_valid(turn->state.replay)) {
        json_replace_take(ret, jv_copy(turn->state.replay));
        return TURN_REPLAYED;
    }
    if (admit_count(admission, err) < 0)
        return -1;
    JV_AUTO input = turn_input(&turn->state);

    /* Run the worker. The broker's front reads its requests, and the monitor makes the calls. */
    order->deadline = admit_start(admission, plan->turn_timeout_ms);
    order->claim = turn->state.store.place.claim;
    order->copy = turn->state.store.copy;
    order->max_output_tokens = json_get_int(input, "outputTokens", 0);
    if (turn_screen(order, admission, jv_invalid(), err) < 0 || start_broker(turn, order, err) < 0)
        return -1;
    int r = run_worker(turn, order, &input, err);
    r = turn_conclude(r, &turn->broker, &turn->io, admission, &turn->run, err);
    json_replace_take(ret, json_pick(turn->run, STR_LIST("model", "usage", "tools")));

    /* Save the notes, the history and the reply together. */
    return r ?: turn_screen(order, admission, turn->run, err) ?: turn_commit(&turn->state, turn->run, ret, err);
}

/*
 * Makes what the host has been shown equal to the reply, which is empty after a failure. `shown` is
 * the monitor's account of that, and is missing if the monitor was killed.
 */
static void finish_stream(const struct turn *turn, struct span reply)
{
    jv shown = json_peek(turn->run, "shown");
    size_t length = (size_t)json_get_int(shown, "bytes", 0);
    bool stands =
        !broker_has_order(&turn->broker) || !plan_shows_drafts(turn->admission.plan) ||
        (length <= reply.len &&
         str_eq(json_get_str(shown, "digest"), digest_of((struct span){ reply.data, length }).hex));
    struct host host = HOST_ON_STDIO;
    if (!stands)
        host_discard_text(&host);
    host_show_text(&host, span_from(reply, stands ? length : 0));
    host_flush(&host, NO_DEADLINE);
    host_close(&host);
}

bool turn_caller_has_left(void)
{
    return poll(&(struct pollfd){ STDIN_FILENO, POLLRDHUP, 0 }, 1, 0) == 1;
}

int turn_run(struct turn *turn, struct broker_order order, jv trace, jv *ret, struct rts_err *err)
{
    const struct plan *plan = order.plan;
    turn->admission.plan = plan;
    turn->admission.caller = &plan->request.caller;
    turn->admission.job = &plan->job;
    order.trace_id = json_get_str(trace, "id");
    int r = take_turn(turn, &order, ret, err);
    fd_close(&order.keys);
    if (order.has_host && plan->request.streams)
        finish_stream(turn, json_get_text(*ret, "text"));

    if (r < 0 && err->code == RTS_CANCELLED && order.has_host && turn_caller_has_left())
        error_prefix(err, RTS_NO_ERROR, TURN_HOST_LEFT);
    if (turn->admission.outcome != ADMISSION_UNUSED && (r < 0 || !plan_is_shared(plan)))
        turn_transcribe(plan, &plan->request, r, turn->run, err);
    admit_end(&turn->admission, err);
    turn_audit(plan, &plan->request.caller, trace, r, *ret, err);
    return r;
}
