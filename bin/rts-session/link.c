/*
 * The line to rts-pi-broker, as pi/relay.h defines it. The broker is ours, but the bodies that it
 * relays are the worker's.
 */
#include "session.h"

#include "base/io.h"
#include "json/result.h"

static void fail_link(struct session *session, const char *what_happened)
{
    struct rts_err err = { 0 };
    error_record(&err, RTS_SYSTEM, "rts-pi-broker %s", what_happened);
    worker_fail(&session->worker, &err);
    session->worker.link.open = false;
}

int link_open(struct session *session, struct rts_err *err)
{
    struct link *link = &session->worker.link;
    if (relay_start(session->config, session->channel, session->worker.profile, &link->broker,
                    err) < 0)
        return -1;
    link->lines = (struct line_reader){ .fd = link->broker.control, .max = RELAY_MAX_LINE_BYTES };
    link->open = true;
    int r = io_set_nonblocking(link->broker.control);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot talk to rts-pi-broker") : 0;
}

void link_close(struct session *session)
{
    struct link *link = &session->worker.link;
    JSON_EACH(it, link->forwarded)
        output_withdraw_call(&session->output, json_str(it.key));
    broker_release(&link->broker);
    buf_free(&link->lines.data);
    jv_free(link->forwarded);
    jv_free(link->done);
    *link = (struct link){ 0 };
}

/* If it has died, reading finds that out, and with its last words. */
static void send_take(struct session *session, jv line)
{
    const struct link *link = &session->worker.link;
    cancel_hold();
    if (link->open && json_write(link->broker.control, line,
                                 deadline_in(SESSION_BROKER_PATIENCE_MS)) == -ETIMEDOUT)
        fail_link(session, "has stopped reading");
    cancel_release();
    jv_free(line);
}

void link_reply_take(struct session *session, const char *id, int64_t status, jv body)
{
    send_take(session, JSON_OBJECT_OF("id", id, "status", status, "body", json_give(body)));
}

void link_order_take(struct session *session, jv order)
{
    /* An earlier one is unanswered if its request failed while it waited. */
    jv_free(link_await_done(session));
    session->worker.link.ordered = true;
    send_take(session, order);
}

jv link_await_done(struct session *session)
{
    struct link *link = &session->worker.link;
    deadline_t deadline = deadline_in(SESSION_BROKER_PATIENCE_MS);
    while (link->open && link->ordered) {
        loop_step(session, -1, deadline);
        if (link->ordered && deadline_left_ms(deadline) == 0)
            fail_link(session, "does not answer");
    }
    return json_take(&link->done);
}

int link_command_take(struct session *session, jv order, struct rts_err *err)
{
    link_order_take(session, order);
    while (session->worker.link.ordered)
        if (loop_wait(session, -1, NO_DEADLINE, err) < 0)
            return -1;
    JV_AUTO done = json_take(&session->worker.link.done);
    return json_get_bool(done, "ok") ? 0 : result_adopt_error(json_peek(done, "error"), err);
}

/* The host sees ids of ours, which unlike a broker's never start again. */
static void forward_call(struct session *session, jv call)
{
    jv id = json_peek(call, "id");
    if (!session->output.host) {
        send_take(session, JSON_OBJECT_OF("id", id, "error", "rts-session has no --host"));
        return;
    }
    AUTO_FREE char *host_id = output_call(&session->output, call);
    json_set(&session->worker.link.forwarded, host_id, id);
}

void link_forward_answer(struct session *session, jv answer)
{
    struct link *link = &session->worker.link;
    const char *host_id = json_get_str(answer, "id");
    if (!json_has(link->forwarded, host_id))
        return; /* late, for a call that was cancelled */
    jv line = jv_copy(answer);
    json_delete(&line, "order");
    json_set(&line, "id", json_peek(link->forwarded, host_id));
    json_delete(&link->forwarded, host_id);
    send_take(session, line);
}

static void take_cancellation(struct session *session, const char *id)
{
    struct link *link = &session->worker.link;
    JV_AUTO forwarded = jv_copy(link->forwarded);
    JSON_EACH(it, forwarded) {
        if (str_eq(json_str(it.value), id)) {
            output_withdraw_call(&session->output, json_str(it.key));
            json_delete(&link->forwarded, json_str(it.key));
        }
    }
    routes_hang_up(session, id);
}

static void take_call(struct session *session, jv call)
{
    const char *name = json_get_str(call, "call");
    if (str_eq(name, "worker")) {
        routes_serve(session, call);
    } else if (str_eq(name, "private")) {
        session->is_private = true;
        bool admitted = privacy_admits_worker(session);
        send_take(session, JSON_OBJECT_OF("id", json_peek(call, "id"), "value", admitted));
    } else {
        forward_call(session, call);
    }
}

static void take_event(struct session *session, jv event)
{
    const char *name = json_get_str(event, "event");
    struct output *output = &session->output;
    if (str_eq(name, "failure"))
        output_log_take(output, "warn", "call failed",
                        json_pick(event, STR_LIST("route", "durationMs", "error")));
    else if (str_eq(name, "warning"))
        output_log_take(output, "warn", json_get_text(event, "message").data, jv_invalid());
    else
        output_event_take(output, jv_copy(event));
}

static void take_line(struct session *session, jv line)
{
    struct link *link = &session->worker.link;
    if (json_has(line, "done")) {
        json_replace_take(&link->done, jv_copy(line));
        link->ordered = false;
    } else if (json_has(line, "call") && json_get_str(line, "id")) {
        take_call(session, line);
    } else if (json_has(line, "cancel")) {
        take_cancellation(session, json_get_str(line, "cancel"));
    } else if (json_has(line, "event")) {
        take_event(session, line);
    } else if (json_has(line, "error")) {
        struct rts_err last_words = { 0 };
        result_adopt_error(json_peek(line, "error"), &last_words);
        worker_fail(&session->worker, &last_words);
    }
}

void link_read(struct session *session)
{
    static const struct json_bounds bounds = RELAY_LINE_BOUNDS;
    struct link *link = &session->worker.link;
    struct span text;
    line_reader_fill(&link->lines);
    for (int r; link->open && (r = line_reader_next(&link->lines, &text));) {
        struct rts_err unread = { 0 };
        JV_AUTO line = jv_invalid();
        if (r < 0 || json_parse(text, &bounds, &line, &unread) < 0)
            fail_link(session, "sent a line that cannot be read");
        else
            take_line(session, line);
    }
    if (link->lines.ended)
        fail_link(session, "has died");
}
