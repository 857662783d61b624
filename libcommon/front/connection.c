/*
 * Takes a request from its first byte to the last byte of its response. The worker is hostile: it
 * may trickle, stall or flood, so each phase has a deadline and no buffer grows without a bound.
 */
#include "front/connection.h"

#include "base/io.h"
#include "base/text.h"
#include "front/bounds.h"
#include "front/response.h"

#include <sys/param.h>
#include <sys/socket.h>

enum { SHOWN_TARGET_BYTES = 128 };

static void enter(struct connection *c, enum connection_phase phase)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only a free connection has no grant. */
    int64_t body_ms = c->message.grant->rules.silence_ms ?: RTS_BROKER_BODY_TIMEOUT_MS;
    c->phase = phase;
    c->deadline = deadline_in(phase == CONNECTION_HEAD        ? RTS_BROKER_HEADER_TIMEOUT_MS
                              : phase == CONNECTION_LINGERING ? FRONT_LINGER_MS
                                                              : body_ms);
}

static void release(struct connection *c)
{
    fd_close(&c->call); /* this cancels the call */
    fd_close(&c->worker);
    message_free(&c->message);
    buf_free(&c->response);
    *c = (struct connection){ 0 };
}

void connections_add(struct connections *connections, int fd)
{
    for (struct connection *c = connections->all;
         c < connections->all + ARRAY_LEN(connections->all); c++) {
        if (c->phase == CONNECTION_FREE) {
            *c = (struct connection){ .worker = fd, .call = -1 };
            message_start(&c->message, &connections->grant);
            enter(c, CONNECTION_HEAD);
            return;
        }
    }
    close(fd);
}

static void answer_failure(struct connection *c, int status, const char *why)
{
    fd_close(&c->call);
    response_failure(&c->response, status, c->message.route.shape, why);
    enter(c, CONNECTION_ANSWERING);
}

static void refuse(const struct connections *connections, struct connection *c,
                   struct refusal refusal, const char *detail)
{
    JV_AUTO note =
        JSON_OBJECT_OF("route", text_prefix(buf_span(&c->message.http.target), SHOWN_TARGET_BYTES),
                       "rule", refusal.rule, "detail", detail);
    IGNORE(link_send(connections->link, note, -1));
    answer_failure(c, refusal.status, detail);
}

static bool has_call_in_flight(const struct connections *connections)
{
    for (size_t i = 0; i < ARRAY_LEN(connections->all); i++)
        if (connections->all[i].phase != CONNECTION_FREE && connections->all[i].call >= 0)
            return true;
    return false;
}

static void ask_monitor(const struct connections *connections, struct connection *c)
{
    const struct message *message = &c->message;
    struct refusal refusal = message_check_head(message);
    int busy_status = connections->grant.rules.busy_status;
    if (!refusal.status && busy_status && has_call_in_flight(connections))
        refusal = (struct refusal){ busy_status, "in_flight" };
    if (refusal.status) {
        refuse(connections, c, refusal, NULL);
        return;
    }
    AUTO_CLOSE_PAIR int call[2] = { -1, -1 };
    JV_AUTO note = JSON_OBJECT_OF("route", message->route.path, "bytes",
                                  MIN(message->body_bytes, message->route.max_body_bytes + 1));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, call) < 0 ||
        link_send(connections->link, note, call[1]) < 0) {
        answer_failure(c, 410, NULL);
        return;
    }
    c->call = fd_take(&call[0]);
    enter(c, CONNECTION_ASKING);
}

static void send_call(const struct connections *connections, struct connection *c)
{
    struct rts_err err = { 0 };
    JV_AUTO call = jv_invalid();
    struct refusal refusal = message_rebuild(&c->message, &call, &err);
    buf_free(&c->message.body);
    if (refusal.status)
        refuse(connections, c, refusal, err.message);
    else if (json_write(c->call, call, NO_DEADLINE) < 0 || shutdown(c->call, SHUT_WR) < 0)
        answer_failure(c, 410, NULL);
    else
        enter(c, CONNECTION_ANSWERING);
}

static void read_worker(const struct connections *connections, struct connection *c)
{
    static char bytes[KIB(64)]; /* on the stack, each of its pages would be probed */
    ssize_t n = read(c->worker, bytes, sizeof bytes);
    if (n < 0 && errno == EAGAIN)
        return;
    if (n <= 0 || c->phase == CONNECTION_LINGERING) {
        if (n <= 0)
            release(c);
        return;
    }
    struct refusal refusal = message_feed(&c->message, (struct span){ bytes, (size_t)n });
    /* If the head is to be refused, report that, and not a parse error in the bytes after it. */
    if (c->phase == CONNECTION_HEAD && c->message.http.head_is_done &&
        message_check_head(&c->message).status)
        refusal.status = 0;
    if (refusal.status)
        refuse(connections, c, refusal, NULL);
    else if (c->phase == CONNECTION_HEAD && c->message.http.head_is_done)
        ask_monitor(connections, c);
    else if (c->phase == CONNECTION_BODY && connections->grant.rules.silence_ms > 0)
        enter(c, CONNECTION_BODY);
}

static void read_monitor(struct connection *c)
{
    bool was_answering = c->response.len > 0;
    ssize_t n = io_read_some(c->call, SIZE_MAX, &c->response);
    if (c->phase == CONNECTION_ASKING && span_eq(buf_span(&c->response), span_of(LINK_GO_AHEAD))) {
        if (c->message.expects_continue)
            IGNORE(write(c->worker, LINK_GO_AHEAD, strlen(LINK_GO_AHEAD)));
        buf_resize(&c->response, 0);
        enter(c, CONNECTION_BODY);
    } else if (n <= 0 && !was_answering) {
        answer_failure(c, 410, NULL);
    } else {
        if (n <= 0)
            fd_close(&c->call);
        enter(c, CONNECTION_ANSWERING);
    }
}

/*
 * The last byte waits until the monitor has closed the call. So a worker that has all of a response
 * can never find that call still in flight, or not yet counted.
 */
static size_t sendable_bytes(const struct connection *c)
{
    return c->response.len - (c->response.len > 0 && c->call >= 0);
}

static void write_worker(struct connection *c)
{
    ssize_t n = write(c->worker, c->response.data, sendable_bytes(c));
    if (n < 0 && errno != EAGAIN) {
        release(c);
        return;
    }
    if (n > 0) {
        buf_consume(&c->response, (size_t)n);
        enter(c, CONNECTION_ANSWERING);
    }
    /* Closing with a body unread would reset the connection before the response is read. */
    if (c->response.len == 0 && !c->message.http.is_done && shutdown(c->worker, SHUT_WR) == 0)
        enter(c, CONNECTION_LINGERING);
    else if (c->response.len == 0)
        release(c);
}

static bool reads_worker(const struct connection *c)
{
    return c->phase != CONNECTION_ASKING && c->phase != CONNECTION_ANSWERING;
}

deadline_t connection_prepare(const struct connection *c, struct pollfd fds[2])
{
    fds[0] = fds[1] = (struct pollfd){ .fd = -1 };
    if (c->phase == CONNECTION_FREE)
        return NO_DEADLINE;
    short events = (short)(reads_worker(c) ? POLLIN : sendable_bytes(c) > 0 ? POLLOUT : 0);
    fds[0] = (struct pollfd){ c->worker, events };
    if (c->response.len < FRONT_RELAY_BYTES)
        fds[1] = (struct pollfd){ c->call, POLLIN };
    return events ? c->deadline : NO_DEADLINE; /* otherwise the monitor has the deadline */
}

void connection_advance(struct connections *connections, struct connection *c,
                        const struct pollfd fds[2])
{
    if (c->phase == CONNECTION_FREE)
        return;
    bool is_late = fds[0].events && deadline_left_ms(c->deadline) == 0;
    if (is_late || (!reads_worker(c) && (fds[0].revents & (POLLHUP | POLLERR))))
        release(c);
    else if (fds[1].revents)
        read_monitor(c);
    else if (fds[0].revents && reads_worker(c))
        read_worker(connections, c);

    if (c->phase == CONNECTION_BODY && c->message.http.is_done)
        send_call(connections, c);
    if (c->phase == CONNECTION_ANSWERING && sendable_bytes(c) > 0)
        write_worker(c);
}
