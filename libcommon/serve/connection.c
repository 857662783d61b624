/*
 * One request, from its first byte to its answer. Distrusts the client. libmicrohttpd parses HTTP;
 * the deadlines are ours, since its own are reset by every byte that a slow client trickles in.
 */
#include "serve/connection.h"

#include "serve/bounds.h"
#include "serve/link.h"
#include "serve/response.h"

#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { SHOWN_TARGET_BYTES = 128 };

static const struct grant *grant_of(const struct connection *c)
{
    return c->server->gate.grant;
}

void connection_enter(struct connection *connection, enum phase phase)
{
    connection->phase = phase;
    connection->deadline =
        deadline_in(phase == PHASE_HEAD        ? RTS_BROKER_HEADER_TIMEOUT_MS
                    : phase == PHASE_LINGERING ? BROKER_LINGER_MS
                                               : grant_patience_ms(grant_of(connection)));
}

void connection_suspend(struct connection *connection, enum phase phase)
{
    connection->phase = phase;
    connection->deadline = NO_DEADLINE;
    MHD_suspend_connection(connection->http);
}

static bool is_suspended(const struct connection *c)
{
    return c->phase == PHASE_ASKING || c->phase == PHASE_CALLING || c->phase == PHASE_STARVED;
}

static void resume(struct connection *c, enum phase phase)
{
    connection_enter(c, phase);
    MHD_resume_connection(c->http);
}

static void leave_gate(struct connection *c)
{
    if (c->holds_gate)
        c->server->gate.in_flight = false;
    c->holds_gate = false;
    fd_close(&c->call);
}

static void release(struct connection *c)
{
    leave_gate(c);
    fd_close(&c->fd);
    free(c->target);
    buf_free(&c->body);
    buf_free(&c->answer);
    buf_free(&c->frames.received);
    jv_free(c->frames_head);
    *c = (struct connection){ .phase = PHASE_FREE };
}

static void settle(struct connection *c, int status)
{
    leave_gate(c);
    c->status = status;
    connection_enter(c, PHASE_ANSWERING);
}

static void refuse(struct connection *c, struct refusal refusal, const char *detail)
{
    JV_AUTO note =
        JSON_OBJECT_OF("route", text_prefix(span_of(c->target), SHOWN_TARGET_BYTES), "status",
                       (long)refusal.status, "rule", refusal.rule, "detail", detail);
    IGNORE(link_send(c->server->link, note, -1));
    buf_add(&c->answer, span_of(detail));
    settle(c, refusal.status);
}

static enum MHD_Result see_header(void *head, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    gate_see_header(head, name, value);
    return MHD_YES;
}

static int open_call(struct connection *c, jv note)
{
    AUTO_CLOSE_PAIR int call[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, call) < 0)
        return -errno;
    c->call = fd_take(&call[0]);
    return link_send(c->server->link, note, call[1]);
}

static int ask_first(struct connection *c)
{
    const struct head *head = &c->head;
    JV_AUTO headers = jv_object();
    for (const char *const *name = head->route->headers; name && *name; name++) {
        const char *value = MHD_lookup_connection_value(c->http, MHD_HEADER_KIND, *name);
        if (span_of(value).len <= BROKER_MAX_PASSED_HEADER_BYTES &&
            text_is_printable(span_of(value)))
            json_set(&headers, *name, value);
    }
    size_t bytes = gate_is_oversize(head) ? 0
                   : head->chunked        ? head->max_body_bytes
                                          : (size_t)head->body_bytes;
    JV_AUTO note = JSON_OBJECT_OF("route", c->target, "bytes", bytes, "headers", headers);
    return open_call(c, note);
}

static void on_head(struct connection *c, const char *method)
{
    c->head = (struct head){
        .target = c->target ?: "",
        .post = str_eq(method, "POST"),
        .get = str_eq(method, "GET"),
    };
    MHD_get_connection_values(c->http, MHD_HEADER_KIND, see_header, &c->head);
    struct refusal refusal = gate_admit(&c->server->gate, &c->head);
    c->holds_gate = !refusal.status;
    c->body_unread = c->head.body_bytes > 0 || c->head.chunked;
    if (refusal.status)
        refuse(c, refusal, NULL);
    else if (!grant_of(c)->mode->asks_first)
        connection_enter(c, PHASE_ADMITTED);
    else if (ask_first(c) < 0)
        settle(c, MHD_HTTP_GONE);
    else
        connection_suspend(c, PHASE_ASKING);
}

/* A chunked body declares no length. One byte past the bound is enough to refuse it. */
static void on_data(struct connection *c, struct span data)
{
    if (c->body.len <= c->head.max_body_bytes && !gate_is_oversize(&c->head))
        buf_add(&c->body, data);
    if (json_has(grant_of(c)->config, "silenceTimeoutMs"))
        connection_enter(c, PHASE_BODY);
}

static int send_request(struct connection *c, jv request)
{
    JV_AUTO note = JSON_OBJECT_OF("route", c->target);
    int r = c->call < 0 ? open_call(c, note) : 0;
    r = r ?: json_write(c->call, request, NO_DEADLINE);
    if (r < 0 || shutdown(c->call, SHUT_WR) < 0)
        return r ?: -errno;
    return io_set_nonblocking(c->call);
}

static void on_body(struct connection *c)
{
    struct rts_err err = { 0 };
    JV_AUTO request = jv_invalid();
    struct refusal refusal =
        gate_rebuild(&c->server->gate, &c->head, buf_span(&c->body), &request, &err);
    buf_free(&c->body);
    if (refusal.status)
        refuse(c, refusal, err.message);
    else if (send_request(c, request) < 0)
        settle(c, MHD_HTTP_GONE);
    else
        connection_suspend(c, PHASE_CALLING);
}

static struct connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *http,
                                  const char *decoded_url, const char *method, const char *version,
                                  const char *data, size_t *size, void **context)
{
    (void)server, (void)decoded_url, (void)version, (void)context;
    struct connection *c = connection_of(http);
    if (!c)
        return MHD_NO;
    if (c->phase == PHASE_HEAD) {
        on_head(c, method);
    } else if (c->phase == PHASE_BODY && *size > 0) {
        on_data(c, (struct span){ data, *size });
        *size = 0;
    } else if (c->phase == PHASE_BODY) {
        on_body(c);
    }
    /* After a suspension, libmicrohttpd repeats the call that was suspended. */
    if (c->phase == PHASE_ADMITTED) {
        c->body_unread = false;
        connection_enter(c, PHASE_BODY);
    }
    if (c->phase != PHASE_ANSWERING)
        return MHD_YES;
    return c->status ? response_queue_whole(c) : response_queue_frames(c);
}

/* The target as it was sent. The one that handlers get is decoded: "/%6dodel%00x" is "/model". */
static void *on_target(void *unused, const char *target, struct MHD_Connection *http)
{
    (void)unused;
    struct connection *c = connection_of(http);
    if (c && !c->target)
        c->target = xstrdup(target ?: "");
    return NULL;
}

static void on_change(void *server, struct MHD_Connection *http, void **context,
                      enum MHD_ConnectionNotificationCode change)
{
    struct connection *c = *context;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED && c && c->body_unread) {
        /* Closing now would reset the connection before the client has read the refusal. */
        c->http = NULL;
        connection_enter(c, PHASE_LINGERING);
    } else if (change == MHD_CONNECTION_NOTIFY_CLOSED && c) {
        release(c);
    }
    if (change != MHD_CONNECTION_NOTIFY_STARTED)
        return;
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct connection *all = ((struct server *)server)->connections;
    for (c = all; c < all + RTS_MAX_BROKER_CONNECTIONS; c++) {
        if (c->phase == PHASE_HEAD && !c->http && c->http_fd == fd) {
            c->http = http;
            *context = c;
            return;
        }
    }
}

struct MHD_Daemon *connection_start_daemon(struct server *server)
{
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     MHD_USE_SUPPRESS_DATE_NO_CLOCK;
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,        /* */
                            MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL,    /* */
                            MHD_OPTION_NOTIFY_CONNECTION, on_change, server, /* */
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)RTS_MAX_BROKER_HEADER_BYTES,
                            MHD_OPTION_END);
}

void connection_open(struct connection *connection, struct server *server, int fd)
{
    struct connection *c = connection;
    *c = (struct connection){ .server = server, .fd = fd, .call = -1 };
    connection_enter(c, PHASE_HEAD);
    c->http_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct sockaddr peer = { .sa_family = AF_UNIX };
    if (c->http_fd < 0 ||
        MHD_add_connection(server->daemon, c->http_fd, &peer, sizeof peer) != MHD_YES)
        release(c);
}

deadline_t connection_prepare(const struct connection *connection, struct pollfd fds[2])
{
    const struct connection *c = connection;
    fds[0] = fds[1] = (struct pollfd){ .fd = -1 };
    if (c->phase == PHASE_LINGERING)
        fds[0] = (struct pollfd){ .fd = c->fd, .events = POLLIN };
    if (is_suspended(c))
        fds[0] = (struct pollfd){ .fd = c->fd }; /* only a hang-up */
    if (is_suspended(c) || c->phase == PHASE_BODY)
        fds[1] = (struct pollfd){ .fd = c->call, .events = POLLIN };
    return c->phase == PHASE_FREE ? NO_DEADLINE : c->deadline;
}

static void resume_settled(struct connection *c, int status)
{
    settle(c, status);
    MHD_resume_connection(c->http);
}

static void await_frames_head(struct connection *c)
{
    struct span head;
    enum frames_news news = frames_next(&c->frames, c->call, &head);
    if (news == FRAMES_ONE) {
        c->frames_head = json_parse_or_absent(head);
        resume(c, PHASE_ANSWERING);
    } else if (news != FRAMES_NOT_YET) {
        resume_settled(c, MHD_HTTP_GONE);
    }
}

static void await_answer(struct connection *c)
{
    ssize_t n = io_read_some(c->call, LINK_STATUS_DIGITS + RTS_MAX_BROKER_ANSWER_BYTES, &c->answer);
    AUTO_FREE char *digits = xasprintf("%.*s", LINK_STATUS_DIGITS, buf_str(&c->answer));
    c->framed = str_eq(digits, LINK_FRAMES);
    bool go_ahead = c->phase == PHASE_ASKING && str_eq(digits, LINK_GO_AHEAD);
    if (!c->framed && !go_ahead && (n > 0 || n == -EAGAIN))
        return;

    int64_t status = MHD_HTTP_GONE;
    IGNORE(text_to_int(digits, 200, 599, &status));
    buf_consume(&c->answer, strlen(digits));
    if (go_ahead) {
        resume(c, PHASE_ADMITTED);
    } else if (c->framed) {
        buf_move(&c->frames.received, &c->answer);
        await_frames_head(c);
    } else {
        resume_settled(c, (int)status);
    }
}

static void advance_call(struct connection *c, bool abandoned, bool readable)
{
    if (abandoned)
        fd_close(&c->call); /* which cancels it */
    if (!abandoned && !readable)
        return;
    if (c->phase == PHASE_STARVED)
        resume(c, PHASE_STREAMING);
    else if (abandoned)
        resume_settled(c, MHD_HTTP_GONE);
    else if (c->framed)
        await_frames_head(c);
    else
        await_answer(c);
}

void connection_advance(struct connection *connection, const struct pollfd fds[2])
{
    struct connection *c = connection;
    char dropped[KIB(16)];
    if (c->phase == PHASE_FREE)
        return;
    if (is_suspended(c)) {
        advance_call(c, fds[0].revents, fds[1].revents);
        return;
    }
    /* A body is not worth reading on once the monitor has given up its call. */
    bool late = deadline_left_ms(c->deadline) == 0 || fds[1].revents;
    bool finished = fds[0].revents && read(c->fd, dropped, sizeof dropped) <= 0;
    if (!c->http && (late || finished)) {
        release(c);
    } else if (late) {
        /* libmicrohttpd sees the end of the connection, and tells on_change. */
        shutdown(c->fd, SHUT_RDWR);
        fd_close(&c->call);
        c->deadline = NO_DEADLINE;
    }
}
