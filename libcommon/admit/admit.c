/* Refuses a turn before it waits, so that a flood from one guest costs the others nothing. */
#include "admit/admit.h"
#include "store/blocks.h"

#include <sys/param.h>

static int refuse_if_blocked(const struct admission *admission, jv blocks, struct rts_err *err)
{
    JSON_EACH(it, blocks) {
        const char *place = json_get_str(it.value, "channel"),
                   *until = json_get_str(it.value, "until");
        if ((!place || channel_match(place, admission->caller->channel)) &&
            caller_is(admission->caller, json_get_str(it.value, "principal")))
            return rts_fail_because(err, RTS_REFUSED, "blocked", "the guest is blocked%s%.32s",
                                    until ? " until " : "", until ?: "");
    }
    return 0;
}

int admit_check_blocks(const struct admission *admission, struct rts_err *err)
{
    JV_AUTO blocks = jv_invalid();
    return blocks_read(admission->plan, &blocks, err) ?: refuse_if_blocked(admission, blocks, err);
}

int admit_line_up(struct admission *admission, struct rts_err *err)
{
    const struct plan *plan = admission->plan;
    if (!plan_is_shared(plan))
        return admit_check_blocks(admission, err);
    struct store_crowd crowd = { 0 };
    int r = store_ops(plan)->line_up(plan, admission->caller, &admission->shared_place, &crowd, err)
        ?: refuse_if_blocked(admission, crowd.blocks, err) ?: queue_check_counts(plan, crowd.in_channel, crowd.of_guest, err);
    admission->place.is_repeat |= crowd.is_repeat;
    admission->has_waited = !admission->shared_place.leads;
    jv_free(crowd.blocks);
    return r;
}

/* If the channel's order is kept elsewhere, a turn joins only to share maxConcurrentTurns. */
static int join_machine(struct admission *admission, const char *channel, struct rts_err *err)
{
    bool is_ordered = admission->is_ordered || *admission->shared_place.claim.token;
    admission->place.turn.running = is_ordered && !admission->plan->max_concurrent_turns;
    if (admission->place.turn.running)
        return 0;
    return queue_join(admission->plan, plan_is_shared(admission->plan) ? NULL : channel,
                      admission->caller, &admission->place, err);
}

int admit_join(struct admission *admission, const char *channel, int64_t patience_ms,
               struct rts_err *err)
{
    if (!admission->is_ordered &&
        (channel ? admit_line_up(admission, err) : admit_check_blocks(admission, err)) < 0)
        return -1;
    admission->patience = deadline_in(patience_ms);
    deadline_wake_if_stopped(admission->patience);
    return *admission->shared_place.claim.token ? 0 : join_machine(admission, channel, err);
}

int admit_count(struct admission *admission, struct rts_err *err)
{
    const struct job *job = admission->job;
    if (admission->counted.amounts.turns > 0)
        return 0;
    /* A call of Pi's is shortened to what is left, but a sealed turn's needs all of its output. */
    int64_t output = job->kind == JOB_PI ? MIN(job->max_output_tokens, RTS_PI_MIN_REPLY_TOKENS)
                                         : job->max_output_tokens;
    struct estimate smallest = { &job->model.price, 1, output, output };
    return quota_count_turn(admission->plan, admission->caller, smallest, admission->patience,
                            &admission->counted, err);
}

int admit_try(struct admission *admission, struct rts_err *err)
{
    struct queue_place *place = &admission->place;
    if (deadline_left_ms(admission->patience) > 0) {
        /* A block also stops the turns that the guest already has waiting. */
        if (queue_try(place, err) < 0 || (place->turn.running && admission->has_waited &&
                                          admit_check_blocks(admission, err) < 0))
            return -1;
        admission->has_waited = true;
        return place->turn.running;
    }
    return queue_fail_late(admission->plan, place->leads_channel, err);
}

int admit_wait(struct admission *admission, struct rts_err *err)
{
    const struct queue_place *place = &admission->place;
    int r;
    /*
     * The channel comes first. A turn that took a slot first could keep its own channel's leader
     * out.
     */
    if (*admission->shared_place.claim.token) {
        r = store_ops(admission->plan)->await(&admission->shared_place, admission->patience, err);
        if (r != 0 || join_machine(admission, NULL, err) < 0)
            return r > 0 ? queue_fail_late(admission->plan, false, err) : -1;
    }
    while ((r = admit_try(admission, err)) == 0) {
        r = wait_fd(place->wake_fd, POLLIN, MIN(place->next_try, admission->patience));
        if (r < 0 && r != -ETIMEDOUT)
            return rts_fail_errno(err, r, RTS_SYSTEM, "waiting for the turn");
    }
    return MIN(r, 0);
}

deadline_t admit_start(struct admission *admission, int64_t timeout_ms)
{
    deadline_t deadline = deadline_in(timeout_ms);
    admission->outcome = ADMISSION_UNSERVED;
    deadline_wake_if_stopped(deadline);
    return deadline;
}

void admit_end(struct admission *admission, struct rts_err *err)
{
    store_leave(&admission->shared_place);
    queue_leave(&admission->place);
    if (admission->outcome != ADMISSION_SERVED)
        quota_return_turn(admission->plan, admission->caller, admission->counted,
                          admission->outcome == ADMISSION_UNSERVED, err);
    admission->counted.amounts.turns = 0;
    deadline_wake_if_stopped(NO_DEADLINE);
}
