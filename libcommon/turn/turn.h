/*
 * The steps of a sealed turn. turn_run takes them all, and a pipeline shares them among programs.
 */
#pragma once

#include "admit/admit.h"
#include "launch/broker.h"
#include "sandbox/cgroup.h"
#include "sandbox/sandbox.h"
#include "store/store.h"

/* What a step returns, in place of 0, when it has given a stored reply. */
#define TURN_REPLAYED 1

#define TURN_HOST_LEFT "stdin ended, which under --host must stay open"

/* The audit log and the transcript: trace.c */

/* If there is an audit log, checks it and gives {id, startedAt}, which steps pass on as "trace". */
MUST_CHECK int turn_trace(const struct plan *plan, const struct caller *caller, jv earlier, jv *ret,
                          struct rts_err *err);

/* Records a turn that has ended with `r` and `err`. Its "model" and "usage" are in `spent`. */
void turn_audit(const struct plan *plan, const struct caller *caller, jv trace, int r, jv spent,
                struct rts_err *err);

/*
 * Adds a turn that got as far as starting to the transcript, if one is kept. `run` is as from
 * turn_conclude. A failure is a warning. In a shared store, a turn_commit that succeeds has done
 * so.
 */
void turn_transcribe(const struct plan *plan, const struct turn_request *request, int r, jv run,
                     struct rts_err *err);
/* What it adds. */
jv turn_describe(const struct turn_request *request, int r, jv run, const struct rts_err *err);

/* The operator's "screen" hook: screen.c */

/* What the hook is asked about a request, or about its `reply` if that is not NULL. */
jv screen_question(const struct turn_request *request, const struct span *reply);

/*
 * Fails as `refused` unless `answer` allows the text. `failure` is NULL if the hook has answered.
 */
MUST_CHECK int screen_judge(jv question, jv answer, const struct rts_err *failure,
                            struct rts_err *err);

/* Asks about the plan's request, or about the reply in `run` if that is not absent. */
MUST_CHECK int turn_screen(const struct broker_order *order, struct admission *admission, jv run,
                           struct rts_err *err);

/* The channel's state: state.c */

/* Starts as { 0 }, and borrows the plan. */
struct turn_state {
    const struct plan *plan;
    struct store store;
    jv notes, history, sizes;
    jv replies;   /* read only for a request with a turnId */
    jv replay;    /* the stored reply, if this turn was committed before */
    bool hurries; /* is passed on to the store */
};

/*
 * Takes the channel until turn_state_close, and reads it. It uses ret->store.place, if that is set.
 */
MUST_CHECK int turn_load(const struct plan *plan, deadline_t patience, struct turn_state *ret,
                         struct rts_err *err);
void turn_state_close(struct turn_state *state);
#define AUTO_TURN_STATE CLEANUP(turn_state_close) struct turn_state

/* What the worker gets on stdin. Of the notes it has only the channel's and its own speaker's. */
jv turn_input(const struct turn_state *state);

/* Changes whenever the notes or the history do. */
struct digest turn_revision(const struct turn_state *state);

/*
 * Checks a run from turn_conclude, saves it and gives the reply. If the worker's output breaks a
 * bound, that is worker_failed and nothing is saved.
 */
MUST_CHECK int turn_commit(const struct turn_state *state, jv run, jv *ret, struct rts_err *err);

/* What came of the worker: conclude.c */

/*
 * Stops the broker of a worker that has ended with `r`. Adds "output", "model", "usage", "called",
 * "tools", "sizes" and "shown" to the run in *ret, and tells `admission` whether the turn was
 * served. After a failure *ret still says what was spent, and `err` has the likeliest cause.
 */
MUST_CHECK int turn_conclude(int r, struct broker *broker, const struct proc_io *io,
                             struct admission *admission, jv *ret, struct rts_err *err);

/* Gives the reply's text, if the output says "ok" and has one. */
MUST_CHECK int turn_check_output(jv output, struct span *ret, struct rts_err *err);

/* Replies that are kept for a repeated turnId: replies.c */

/* Whether the channel has a reply for the request's turnId. It does not wait for the channel. */
bool replies_have(const struct plan *plan, const struct caller *caller);
/* That reply, or absent. */
jv replies_look_up(const struct plan *plan, const struct turn_request *request);
MUST_CHECK int replies_find(jv replies, const struct turn_request *request, jv *ret,
                            struct rts_err *err);
jv replies_with(jv replies, const struct turn_request *request, jv reply);

/* The sizes that have been found to fit the model: sizes.c */

/* {"contextBytes"?, "outputTokens"?}, from the stored part. */
jv sizes_recall(const struct plan *plan, jv stored);
/* The part to store after a turn that has `learned` such sizes; absent if it has learned none. */
jv sizes_with(const struct plan *plan, jv stored, jv learned);

/* The whole turn: turn.c */

/* All that a turn holds. Starts as { 0 }, and must not be moved. */
struct turn {
    int monitors; /* in a service, the fork server of its monitors */
    struct admission admission;
    struct turn_state state;
    struct broker broker;
    struct sandbox_spec spec;
    struct proc_io io;
    struct sandbox sandbox;
    struct sandbox_plan prepared_as;
    struct cgroup cgroup;  /* in a service, which keeps it for the next sandbox */
    bool is_still_running; /* the worker has given its result, but has not been seen to exit */
    jv input, run;
};

/* For a service: starts the broker and the sandbox of a turn that has not come yet. */
MUST_CHECK int turn_prepare(struct turn *turn, const struct plan *plan, struct rts_err *err);

/*
 * Runs the turn of plan->request, as `order` describes it, and closes order.keys. *ret is the
 * reply, or after a failure what has been spent. The turn is in the audit log on return.
 */
MUST_CHECK int turn_run(struct turn *turn, struct broker_order order, jv trace, jv *ret,
                        struct rts_err *err);

/* Counts the turn against the quotas before it waits, unless it may be a repeat, which is free. */
MUST_CHECK int turn_count_early(struct admission *admission, struct rts_err *err);

/* Ends the sandbox and the broker. The turn can then be prepared again. */
void turn_end_sandbox(struct turn *turn);

/* For a service: whether a turn that has succeeded can be cleared, and prepared for `next`. */
bool turn_is_reusable(const struct turn *turn, const struct plan *next);
/* Ends such a turn, but keeps its monitor, its empty directory and its empty cgroup. */
void turn_clear(struct turn *turn);

void turn_release(struct turn *turn);

/* Whether the other end of stdin has been closed. */
bool turn_caller_has_left(void);
