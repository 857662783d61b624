/*
 * A request's hold on its channel. It takes the lock and the slot together or neither, so that a
 * turn which is only waiting never keeps a backup waiting too.
 */
#include "session.h"

#include "turn/turn.h"

static int try_hold(struct session *session, bool for_turn, struct hold *hold, struct rts_err *err)
{
    if (for_turn && turn_take_slot(session->config, 0, &hold->slot, err) < 0)
        return -1;
    int r = party_lock(&session->party, 0, err);
    if (r == 0)
        return 0;

    /* Someone else has, or has had, a hand in the workspace. */
    if (r == PARTY_CHANGED)
        session_forget_conversation(session);
    return worker_stop(session, "upkeep", err) < 0 || r < 0 ? -1 : 0;
}

static bool is_worth_waiting(const struct rts_err *err)
{
    return err->code == RTS_BUSY && !str_eq(err->reason, "claimed");
}

int hold_take(struct session *session, bool for_turn, struct hold *ret, struct rts_err *err)
{
    deadline_t deadline = deadline_in(json_get_int(session->pi, "turnTimeoutMs", 0));
    for (;;) {
        while (deadline_left_ms(session->next_lock) > 0)
            if (loop_wait(session, -1, session->next_lock, err) < 0)
                return -1;
        *ret = (struct hold){ .session = session, .slot = -1 };
        if (try_hold(session, for_turn, ret, err) == 0)
            return 0;
        hold_release(ret);
        if (!is_worth_waiting(err) || deadline_left_ms(deadline) == 0)
            return -1;
    }
}

/* flock() is not fair: were the next turn to try at once, a waiting backup would never get in. */
void hold_release(struct hold *hold)
{
    if (!hold->session)
        return;
    party_unlock(&hold->session->party);
    hold->session->next_lock = deadline_in(SESSION_LOCK_RETRY_MS);
    fd_close(&hold->slot);
    hold->session = NULL;
}
