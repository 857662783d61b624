/*
 * The queue. A turn takes its place as it arrives, is checked by the admission process, waits, and
 * is given to a runner. admit/order.c decides the order, just as it does for rts-turn.
 */
#include "queue.h"

#include "bounds.h"
#include "children.h"
#include "health.h"
#include "metrics.h"
#include "protocol.h"
#include "settings.h"
#include "spares.h"
#include "watch.h"

#include "base/io.h"
#include "secret/secret.h"
#include "turn/turn.h"
#include "json/result.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

struct queued {
    size_t index;
    struct arrival arrival;
    struct buf request; /* if it is small, in place of arrival.file */
    size_t bytes;
    struct watch caller, runner;
    unsigned generation; /* the runner's, from spares_take */
    deadline_t arrived, patience;
    bool is_repeat, is_checked, has_waited, has_answered;
    bool is_further;     /* its guest already had a turn here when it came */
    struct watch shared; /* to its place in a shared store, which `place` describes */
    jv place;
    jv counted_at; /* when the quotas counted it */
    jv error;      /* why it is refused, while that is being audited */
};

/* A turn that is being refused stays here, passed over, so that it holds nobody up. */
static struct {
    struct queued **turns;
    struct queued_turn *places; /* at the same indexes */
    size_t count, capacity, running, bytes;
    bool may_start; /* something has changed since order_next last found nothing */
    size_t spares_seen;
    deadline_t paced_until; /* if set, only a guest's earliest turn may start before then */
} queue;

static struct {
    struct watch socket;
    struct queued *asked;
    deadline_t answers_by;
    bool has_work, is_outdated;
} admission = { .socket.fd = -1 };

size_t queue_waiting(void)
{
    return queue.count - queue.running;
}

size_t queue_running(void)
{
    return queue.running;
}

/* Returns a new descriptor for the turn's request. */
static int open_request(const struct queued *turn)
{
    return turn->arrival.file >= 0 ? dup(turn->arrival.file)
                                   : io_sealed_file(buf_span(&turn->request));
}

static void drop_request(struct queued *turn)
{
    queue.bytes -= turn->bytes;
    turn->bytes = 0;
    secret_wipe(&turn->request);
    fd_close(&turn->arrival.file);
}

/*
 * A guest's earliest turn may take one of the reserved sandboxes. Unless the guest's next turn
 * inherited that right, it would never start on a service that other guests keep busy.
 */
static void promote_next(uint64_t guest)
{
    struct queued_turn *next = NULL;
    for (struct queued_turn *place = queue.places; place < queue.places + queue.count; place++)
        if (place->guest == guest && order_goes_before(place, next))
            next = place;
    if (next)
        next->is_alone = true;
}

static void remove_turn(struct queued *turn)
{
    struct queued_turn place = queue.places[turn->index];
    queue.running -= place.running;
    queue.count--;
    queue.turns[turn->index] = queue.turns[queue.count];
    queue.places[turn->index] = queue.places[queue.count];
    queue.turns[turn->index]->index = turn->index;
    queue.may_start = true;
    if (place.is_alone)
        promote_next(place.guest);
    drop_request(turn);
    watch_close(&turn->caller);
    watch_close(&turn->runner);
    watch_close(&turn->shared);
    jv_free(turn->place);
    jv_free(turn->counted_at);
    jv_free(turn->error);
    free(turn);
}

/* From here on, `caller` is where the turn's lines go. */
static void open_answer(struct queued *turn)
{
    turn->arrival.connection = watch_take(&turn->caller);
    turn->caller.fd = callers_open_answer(&turn->arrival);
    turn->arrival.is_http = false;
}

static void fail_turn(struct queued *turn, jv error)
{
    JV_AUTO result = JSON_OBJECT_OF("ok", jv_false(), "error", error);
    AUTO_BUF line = { 0 };
    /* A runner that has died may have left half a line. */
    buf_add_str(&line, queue.places[turn->index].running ? "\n" : "");
    json_dump(&line, result);
    buf_add_char(&line, '\n');
    open_answer(turn);
    IGNORE(send(turn->caller.fd, line.data, line.len, MSG_DONTWAIT | MSG_NOSIGNAL));
    shutdown(turn->caller.fd, SHUT_WR);
    metrics_count_turn(json_get_str(error, "code"), deadline_in(0) - turn->arrived, jv_invalid());
    remove_turn(turn);
}

static void fail_for_crash(struct queued *turn, const char *message)
{
    struct rts_err err = { 0 };
    error_record(&err, RTS_SYSTEM, "%s", message);
    err.retryable = true;
    JV_AUTO error = result_error(&err);
    fail_turn(turn, error);
}

/* The caller is told once the admission process has given the turn back and audited it. */
static void refuse(struct queued *turn, const struct rts_err *err)
{
    turn->error = result_error(err);
    watch_stop(&turn->caller);
    watch_close(&turn->shared);
    queue.places[turn->index].passed_over = true;
    queue.may_start = admission.has_work = true;
}

static void on_hangup(void *turn)
{
    struct rts_err err = { 0 };
    error_record(&err, RTS_CANCELLED, TURN_HOST_LEFT);
    refuse(turn, &err);
}

int queue_check_open(struct rts_err *err)
{
    if (settings.is_draining)
        return rts_fail_because(err, RTS_BUSY, "stopping", "the service is stopping");
    if (queue_waiting() >= (size_t)settings.plan.serve.max_waiting)
        return rts_fail_because(err, RTS_BUSY, "queue",
                                "the service has %zu turns waiting (serve.maxWaiting)",
                                queue_waiting());
    if (queue.bytes >= SERVE_MAX_WAITING_BYTES)
        return rts_fail_because(err, RTS_BUSY, "queue",
                                "the service has no room for more requests");
    return health_check(err);
}

/* A descriptor gets the lowest free number, and the last quarter is kept for turns that run. */
static int check_descriptors(int newest, struct rts_err *err)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)newest > limit.rlim_cur / 4 * 3)
        return rts_fail_because(err, RTS_BUSY, "queue",
                                "the service is near its limit of open files");
    return 0;
}

void queue_add(struct arrival arrival)
{
    struct stat st = { 0 };
    struct queued *turn = xcalloc(1, sizeof *turn);
    fstat(arrival.file, &st);
    *turn = (struct queued){ queue.count,
                             arrival,
                             .bytes = (size_t)st.st_size,
                             .caller.fd = arrival.connection,
                             .runner = NO_WATCH,
                             .shared = NO_WATCH,
                             .arrived = deadline_in(0),
                             .patience = NO_DEADLINE /* until the channel's own is known */ };
    if (st.st_size <= SERVE_SMALL_REQUEST_BYTES &&
        io_read_sealed(arrival.file, turn->bytes, &turn->request) == 0)
        fd_close(&turn->arrival.file);

    struct rts_err err = { 0 };
    struct queued_turn place = { .channel = arrival.channel,
                                 .guest = arrival.guest,
                                 .turn_id = arrival.turn_id };
    int r = queue_check_open(&err) ?: check_descriptors(arrival.connection, &err)
        ?: queue_check_room(&settings.plan, queue.places, queue.count, &place, &turn->is_repeat, &err);
    order_place(queue.places, queue.count, &place);
    turn->is_further = !place.is_alone;
    if (queue.count == queue.capacity) {
        queue.capacity = 2 * queue.capacity + 16;
        queue.turns = xrealloc(queue.turns, queue.capacity * sizeof(struct queued *));
        queue.places = xrealloc(queue.places, queue.capacity * sizeof *queue.places);
    }
    queue.turns[queue.count] = turn;
    queue.places[queue.count++] = place;
    queue.bytes += turn->bytes;
    admission.has_work = true;
    if (r < 0)
        refuse(turn, &err);
    else
        watch_start(&turn->caller, POLLRDHUP, on_hangup, turn);
}

static void on_place(void *context)
{
    struct queued *turn = context;
    struct rts_err err = { 0 };
    struct store_place place = { .socket = turn->shared.fd };
    if (store_ops(&settings.plan)->await(&place, NO_DEADLINE, &err) < 0) {
        refuse(turn, &err);
        return;
    }
    queue.places[turn->index].is_behind = false;
    queue.may_start = true;
}

static void on_verdict(void *unused)
{
    (void)unused;
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int place = -1;
    struct queued *turn = admission.asked;
    if (link_receive(admission.socket.fd, &note, &place) < 0 || !turn)
        return;
    admission.asked = NULL;
    if (json_has(note, "error")) {
        fail_turn(turn, json_peek(note, "error"));
        return;
    }
    turn->is_checked = queue.may_start = true;
    turn->counted_at = jv_copy(json_peek(note, "countedAt"));
    turn->patience = turn->arrived + json_get_int(note, "patienceMs", 0);
    if (place < 0 || jv_is_valid(turn->error))
        return;
    turn->place = jv_copy(json_peek(note, "place"));
    turn->shared.fd = fd_take(&place);
    queue.places[turn->index].is_behind = !json_get_bool(turn->place, "leads");
    watch_start(&turn->shared, POLLIN, on_place, turn);
}

/* Checks go in the order in which turns would run, so a flood does not delay another guest's. */
static struct queued *next_for_admission(void)
{
    const struct queued_turn *best = NULL;
    for (size_t i = 0; admission.has_work && i < queue.count; i++)
        if ((!queue.turns[i]->is_checked || queue.places[i].passed_over) &&
            order_goes_before(&queue.places[i], best))
            best = &queue.places[i];
    /*
     * A check takes the turn's place in a shared store, so a channel's go in their order of
     * arrival.
     */
    for (size_t i = 0; best && i < queue.count; i++)
        if (!queue.turns[i]->is_checked && queue.places[i].channel == best->channel &&
            queue.places[i].arrival < best->arrival)
            best = &queue.places[i];
    admission.has_work = best != NULL;
    return best ? queue.turns[best - queue.places] : NULL;
}

static void ask_admission(void)
{
    if (admission.is_outdated) {
        IGNORE(watch_take(&admission.socket));
        children_renew(CHILD_ADMISSION);
        admission.is_outdated = false;
    }
    if (admission.socket.fd < 0) {
        admission.socket.fd = children_socket(CHILD_ADMISSION);
        watch_start(&admission.socket, POLLIN, on_verdict, NULL);
    }
    struct queued *turn = next_for_admission();
    if (!turn)
        return;
    AUTO_CLOSE int file = open_request(turn);
    JV_AUTO note = JSON_OBJECT_OF("route", jv_is_valid(turn->error) ? "refuse" : "check", "error",
                                  turn->error, "countedAt", turn->counted_at, "isRepeat",
                                  turn->is_repeat, "waitedMs", deadline_in(0) - turn->arrived);
    admission.answers_by = deadline_in(SERVE_ADMISSION_MS);
    if (file >= 0 && link_send(admission.socket.fd, note, file) == 0)
        admission.asked = turn;
    else
        fail_for_crash(turn, "the service cannot check the turn");
}

void queue_renew_admission(bool has_died)
{
    admission.is_outdated = true;
    if (has_died && admission.asked) {
        fail_for_crash(admission.asked, "the service's admission process died or hung");
        admission.asked = NULL;
    }
}

static void on_runner_note(void *context)
{
    struct queued *turn = context;
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int none = -1;
    int r = link_receive(turn->runner.fd, &note, &none);
    if (str_eq(json_get_str(note, "route"), "result")) {
        turn->has_answered = true;
        metrics_count_turn(json_get_str(note, "outcome"), deadline_in(0) - turn->arrived,
                           json_peek(note, "usage"));
    } else if (str_eq(json_get_str(note, "route"), "free")) {
        spares_give_back(watch_take(&turn->runner), turn->generation);
        remove_turn(turn);
    } else if (r < 0 && turn->has_answered) {
        spares_refill_now();
        remove_turn(turn);
    } else if (r < 0) {
        fail_for_crash(
            turn, "the turn's process has died; repeat its turnId to learn whether it was saved");
    }
}

/* If the runner has died meanwhile, the turn stays as it is for the next one. */
static void start_turn(struct queued *turn)
{
    AUTO_CLOSE int runner = spares_take(&turn->generation);
    AUTO_CLOSE int file = open_request(turn);
    JV_AUTO note =
        JSON_OBJECT_OF("route", "run", "countedAt", turn->counted_at, "hasWaited", turn->has_waited,
                       "place", turn->place, "waitedMs", deadline_in(0) - turn->arrived);
    if (file < 0 || link_send(runner, note, file) < 0)
        return;
    open_answer(turn);
    if (turn->caller.fd < 0 || link_send(runner, note, turn->caller.fd) < 0 ||
        (turn->shared.fd >= 0 && link_send(runner, note, turn->shared.fd) < 0))
        return;
    watch_close(&turn->shared);
    drop_request(turn);
    queue.places[turn->index].running = true;
    queue.running++;
    if (turn->is_further)
        queue.paced_until = deadline_in(SERVE_PACE_MS / sysconf(_SC_NPROCESSORS_ONLN));
    turn->runner.fd = fd_take(&runner);
    watch_start(&turn->runner, POLLIN, on_runner_note, turn);
}

deadline_t queue_advance(void)
{
    if (!admission.asked)
        ask_admission();
    int64_t slots = settings.plan.max_concurrent_turns ?: SERVE_MAX_RUNNING;
    queue.may_start |= spares_ready() > queue.spares_seen;
    if (queue.paced_until && deadline_left_ms(queue.paced_until) == 0) {
        queue.paced_until = 0;
        queue.may_start = true;
    }
    while (queue.may_start && spares_ready() > 0) {
        const struct queued_turn *next =
            order_next(queue.places, queue.count, slots, spares_are_scarce() || queue.paced_until);
        struct queued *turn = next ? queue.turns[next - queue.places] : NULL;
        queue.may_start = turn && turn->is_checked;
        if (!queue.may_start)
            break;
        /* A guest may have been blocked since the check, unless that was a moment ago. */
        turn->has_waited = deadline_left_ms(turn->arrived + SERVE_REFILL_MS) == 0;
        start_turn(turn);
        if (turn->caller.fd < 0)
            on_hangup(turn);
    }
    queue.spares_seen = spares_ready();
    return queue.paced_until ?: NO_DEADLINE;
}

void queue_refuse_waiting(void)
{
    struct rts_err err = { 0 };
    if (queue_check_open(&err) == 0)
        return;
    for (size_t i = 0; i < queue.count; i++)
        if (!queue.places[i].running && !queue.places[i].passed_over)
            refuse(queue.turns[i], &err);
}

void queue_expire(void)
{
    deadline_t now = deadline_in(0);
    if (admission.asked && admission.answers_by < now)
        children_kill(CHILD_ADMISSION);
    for (size_t i = 0; i < queue.count; i++) {
        const struct queued_turn *place = &queue.places[i];
        if (place->running || place->passed_over || queue.turns[i]->patience > now)
            continue;
        struct rts_err err = { 0 };
        bool leads = !place->is_behind && order_leads_channel(queue.places, queue.count, place);
        queue_fail_late(&settings.plan, leads, &err);
        refuse(queue.turns[i], &err);
    }
}

void queue_stop(void)
{
    admission.asked = NULL;
    while (queue.count > 0)
        remove_turn(queue.turns[queue.count - 1]);
}
