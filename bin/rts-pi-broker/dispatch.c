/*
 * Distrusts the serving half, which is never told whether there is a turn. The route, the scope,
 * the budget, the calls in flight and their memory are all judged here, before a body is read.
 */
#include "dispatch.h"

#include "base/text.h"
#include "serve/link.h"

#include <sys/param.h>
#include <sys/socket.h>

/* clang-format off */
#define EACH_TICKET(t, d) \
    for (struct ticket *(t) = (d)->tickets; (t) < (d)->tickets + (d)->n_tickets; (t)++)
#define EACH_LANE(l, d) for (struct lane *(l) = (d)->lanes; (l) < (d)->lanes + PI_MAX_LANES; (l)++)
/* clang-format on */

static void remove_ticket(struct dispatch *dispatch, struct ticket *ticket)
{
    fd_close(&ticket->fd);
    jv_free(ticket->note);
    struct ticket *end = dispatch->tickets + dispatch->n_tickets--;
    memmove(ticket, ticket + 1, (size_t)(end - ticket - 1) * sizeof *ticket);
}

void dispatch_free(struct dispatch *dispatch)
{
    deadline_t deadline = deadline_in(BROKER_SETTLE_MS + BROKER_FINISH_MS);
    while (dispatch->n_tickets > 0)
        remove_ticket(dispatch, dispatch->tickets);
    EACH_LANE(lane, dispatch)
        if (lane_exists(lane))
            lane_retire(lane);
    EACH_LANE(lane, dispatch)
        lane_end(lane, deadline);
    scope_free(&dispatch->scope);
}

/* Each free route has slots of its own, and all the others share theirs. */
static bool share_slots(const struct route *a, const struct route *b)
{
    return a->free || b->free ? a == b : true;
}

static int slots_of(const struct route *route)
{
    return route->free ? route->at_once : PI_MAX_CALLS_IN_FLIGHT;
}

static bool is_abandoned(const struct ticket *ticket)
{
    return poll(&(struct pollfd){ .fd = ticket->fd }, 1, 0) > 0;
}

/* A call that follows one which the worker has given up waits for it to end, and is not refused. */
static bool is_crowded(struct dispatch *dispatch, const struct route *route)
{
    int others = 0;
    EACH_TICKET(ticket, dispatch)
        others += share_slots(ticket->route, route) && !is_abandoned(ticket);
    return others >= slots_of(route) || dispatch->n_tickets == PI_MAX_TICKETS;
}

static struct refusal admit(struct dispatch *dispatch, struct ticket *ticket)
{
    const char *target = json_get_str(ticket->note, "route");
    struct scope *scope = &dispatch->scope;
    jv entry;
    bool lasts = grant_find(&dispatch->lasting, target, &entry);
    ticket->grant = lasts ? &dispatch->lasting : &scope->grant;
    struct refusal refusal =
        lasts ? (struct refusal){ 0 } : scope_check(scope, target, ticket->route);
    if (refusal.status)
        return refusal;
    if (is_crowded(dispatch, ticket->route))
        return (struct refusal){ 429, "in_flight" };
    return ticket->route->free ? refusal : scope_spend_call(scope);
}

static void note_refusal(struct dispatch *dispatch, jv note, struct rts_err *err)
{
    struct monitor *tally = &dispatch->scope.tally;
    size_t warnings = err->n_warnings;
    JV_AUTO earlier = jv_copy(tally->failure);
    monitor_note_refusal(tally, note, err);
    if (tally->refusals > BROKER_MAX_AUDITED_REFUSALS)
        err->n_warnings = warnings;
    /* That a worker tried again too late says nothing of why its turn failed. */
    if (str_eq(json_get_str(note, "rule"), "ended"))
        json_replace_take(&tally->failure, json_take(&earlier));
}

int dispatch_take_note(struct dispatch *dispatch, int link, struct rts_err *err)
{
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int fd = -1;
    int r = link_take(link, &note, &fd, err);
    if (r <= 0)
        return r;
    if (fd < 0) {
        note_refusal(dispatch, note, err);
        return 1;
    }

    jv entry;
    const struct route *route = grant_find(dispatch->widest, json_get_str(note, "route"), &entry);
    uint64_t bytes = (uint64_t)json_get_int(note, "bytes", -1);
    if (!route || bytes > grant_max_body_bytes(dispatch->widest, route))
        return rts_fail(err, RTS_SYSTEM,
                        "the broker's serving half asked for more than was granted");
    /* Only these: "learned" is for us to say. */
    JV_AUTO asked = json_pick(note, STR_LIST("route", "bytes", "headers"));
    struct ticket ticket = { .note = asked, .route = route };
    struct refusal refusal = admit(dispatch, &ticket);
    if (refusal.status) {
        AUTO_FREE char *digits = xasprintf("%d", refusal.status);
        JV_AUTO refused = JSON_OBJECT_OF("route", json_peek(note, "route"), "rule", refusal.rule);
        note_refusal(dispatch, refused, err);
        send(fd, digits, LINK_STATUS_DIGITS, MSG_DONTWAIT | MSG_NOSIGNAL);
        return 1;
    }
    ticket.fd = fd_take(&fd);
    ticket.note = json_take(&asked);
    dispatch->tickets[dispatch->n_tickets++] = ticket;
    return 1;
}

void dispatch_take_report(struct dispatch *dispatch, struct lane *lane)
{
    JV_AUTO report = jv_invalid();
    AUTO_CLOSE int none = -1;
    if (link_receive(lane->link, &report, &none) < 0)
        return;
    lane->busy = false;
    EACH_TICKET(ticket, dispatch) {
        if (ticket->lane != lane)
            continue;
        if (ticket->grant == &dispatch->scope.grant)
            scope_note_call(&dispatch->scope, ticket->route, report);
        remove_ticket(dispatch, ticket);
        return;
    }
}

void dispatch_pass_answer(struct dispatch *dispatch, const char *id, struct span line)
{
    int64_t number = 0;
    IGNORE(text_to_int(id, 0, INT64_MAX, &number));
    EACH_LANE(lane, dispatch) {
        if (!lane_exists(lane) || lane->number != number / LANE_IDS ||
            !(lane->busy || lane->retired))
            continue;
        line_writer_add_text(&lane->to, line);
        EACH_TICKET(ticket, dispatch)
            ticket->answered |= ticket->lane == lane && ticket->route->free;
    }
}

static bool has_room(struct dispatch *dispatch, const struct ticket *waiting)
{
    int running = 0;
    int64_t bytes = json_get_int(waiting->note, "bytes", 0);
    EACH_TICKET(ticket, dispatch) {
        running += ticket->lane && share_slots(ticket->route, waiting->route);
        bytes += ticket->lane ? json_get_int(ticket->note, "bytes", 0) : 0;
    }
    return running < slots_of(waiting->route) && bytes <= PI_MAX_BODIES_BYTES;
}

/* The first that is idle, so that calls which follow each other share a connection. */
static struct lane *choose_lane(struct dispatch *dispatch, const struct ticket *ticket)
{
    struct lane *vacant = NULL;
    EACH_LANE(lane, dispatch) {
        if (!lane_exists(lane))
            vacant = vacant ?: lane;
        else if (lane->grant == ticket->grant && lane->for_free_routes == ticket->route->free &&
                 !lane->busy && !lane->retired)
            return lane;
    }
    return vacant;
}

static int start(struct dispatch *dispatch, struct ticket *ticket)
{
    struct lane *lane = has_room(dispatch, ticket) ? choose_lane(dispatch, ticket) : NULL;
    if (!lane)
        return 0;
    int r = lane_exists(lane) ? 0 : lane_start(ticket->grant, ++dispatch->lanes_started, lane);
    if (r < 0)
        return r;
    lane->for_free_routes = ticket->route->free;
    lane->busy = true;
    ticket->lane = lane;
    json_set(&ticket->note, "learned",
             json_peek(dispatch->scope.tally.learned, json_get_str(ticket->note, "route")));
    return link_send(lane->link, ticket->note, ticket->fd);
}

/* Shutting a call's socket cancels it in its lane, and tells the serving half that it was cut. */
static deadline_t wind_down(struct dispatch *dispatch)
{
    const struct grant *grant = &dispatch->scope.grant;
    dispatch->cut_at = dispatch->cut_at ?: deadline_in(PI_ANSWER_GRACE_MS);
    bool sparing = deadline_left_ms(dispatch->cut_at) > 0;
    EACH_TICKET(ticket, dispatch)
        if (ticket->grant == grant && !(ticket->answered && sparing))
            shutdown(ticket->fd, SHUT_RDWR);
    EACH_LANE(lane, dispatch)
        if (lane_exists(lane) && lane->grant == grant && !lane->busy)
            lane_retire(lane);
    return sparing ? dispatch->cut_at : NO_DEADLINE;
}

int dispatch_advance(struct dispatch *dispatch, deadline_t *ret, struct rts_err *err)
{
    struct scope *scope = &dispatch->scope;
    deadline_t expiry =
        MIN(scope->grant.deadline, NO_DEADLINE - PI_EXPIRY_GRACE_MS) + PI_EXPIRY_GRACE_MS;
    scope->closed |= deadline_left_ms(expiry) == 0;
    if (!scope->closed)
        dispatch->cut_at = 0;
    *ret = scope->closed ? wind_down(dispatch) : expiry;

    for (size_t i = 0; i < dispatch->n_tickets;) {
        struct ticket *ticket = &dispatch->tickets[i];
        if (!ticket->lane && is_abandoned(ticket)) {
            remove_ticket(dispatch, ticket);
            continue;
        }
        int r = ticket->lane ? 0 : start(dispatch, ticket);
        if (r < 0)
            return rts_fail_errno(err, r, RTS_SYSTEM, "cannot start a call");
        i++;
    }
    return 0;
}

bool dispatch_is_drained(const struct dispatch *dispatch)
{
    const struct grant *grant = &dispatch->scope.grant;
    for (size_t i = 0; i < dispatch->n_tickets; i++)
        if (dispatch->tickets[i].grant == grant)
            return false;
    for (size_t i = 0; i < PI_MAX_LANES; i++)
        if (dispatch->lanes[i].grant == grant)
            return false;
    return true;
}
