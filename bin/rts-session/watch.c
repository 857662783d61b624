/*
 * The watch on a living worker. Its workspace stays mounted between turns, so it is distrusted
 * then as much as during one.
 */
#include "session.h"

#include <sys/file.h>
#include <sys/param.h>

void watch_disk(struct session *session)
{
    struct worker *worker = &session->worker;
    struct rts_err err = { 0 };
    if (!worker->running)
        return;
    enum disk_state state =
        disk_look(&worker->disk, session->party.workspace, sandbox_processes(&worker->sandbox));
    if (party_judge_disk(&worker->disk, state, &err) < 0)
        worker_fail(worker, &err);
}

/* Whether upkeep holds the channel now, or has replaced what the worker remembers. */
static bool is_in_upkeep(const struct party *party)
{
    struct stat claim;
    if (party->home.locked)
        return false;
    if (flock(party->home.dir, LOCK_SH | LOCK_NB) < 0)
        return true;
    flock(party->home.dir, LOCK_UN);
    return fstat(party->claim, &claim) < 0 || claim.st_nlink == 0;
}

static void make_round(struct session *session)
{
    struct worker *worker = &session->worker;
    deadline_t began = deadline_in(0);
    worker_log_next_round(&worker->log);
    sandbox_watch(&worker->sandbox);
    if (is_in_upkeep(&session->party))
        worker_retire(worker, "upkeep");
    else
        watch_disk(session);
    int64_t spent_ms = deadline_in(0) - began;
    worker->next_round = deadline_in(
        MIN(MAX(SESSION_ROUND_MS, spent_ms * SESSION_ROUND_STRETCH), SESSION_LONGEST_ROUND_MS));
}

void watch_begin(struct session *session)
{
    session->worker.disk = party_disk_watch(session->config);
    disk_begin(&session->worker.disk, session->party.workspace);
    session->worker.next_round = deadline_in(SESSION_ROUND_MS);
}

deadline_t watch_tend(struct session *session)
{
    struct worker *worker = &session->worker;
    if (!worker->running || worker->stop_reason)
        return NO_DEADLINE;
    if (deadline_left_ms(worker->next_round) == 0)
        make_round(session);

    if (!worker_is_ready(worker) && deadline_left_ms(worker->start_deadline) == 0) {
        struct rts_err err = { 0 };
        error_record(&err, RTS_TIMEOUT, "the worker was not ready within pi.startTimeoutMs");
        error_set_reason(&err, "start");
        worker_fail(worker, &err);
    }
    if (!worker->in_use && !jv_is_valid(session->output.request) &&
        deadline_left_ms(worker->idle_deadline) == 0)
        worker_retire(worker, "idle");
    return worker->next_round;
}
