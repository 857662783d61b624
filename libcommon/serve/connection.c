/*
 * One request, from its first byte to its answer. Distrusts the client. libmicrohttpd parses HTTP;
 * the deadlines are ours, since its own are reset by every byte that a slow client trickles in.
 */
#include "serve/connection.h"

#include "serve/bounds.h"
#include "serve/link.h"

#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { SHOWN_TARGET_BYTES = 128 };

static void enter(struct connection *c, enum phase phase, int64_t within_ms)
{
    c->phase = phase;
    c->deadline = within_ms ? deadline_in(within_ms) : NO_DEADLINE;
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
    *c = (struct connection){ .phase = PHASE_FREE };
}

static void settle(struct connection *c, int status)
{
    leave_gate(c);
    c->status = status;
    enter(c, PHASE_ANSWERING, RTS_BROKER_BODY_TIMEOUT_MS);
}

static void refuse(struct connection *c, struct refusal refusal, const char *detail)
{
    JV_AUTO note =
        JSON_OBJECT_OF("route", text_prefix(span_of(c->target), SHOWN_TARGET_BYTES), "status",
                       (long)refusal.status, "rule", refusal.rule, "detail", detail);
    IGNORE(link_send(c->server->link, note, -1));
    settle(c, refusal.status);
}

/* The text of a failure is only its status's name: a guest learns nothing of the cause. */
static enum MHD_Result respond(struct connection *c)
{
    bool ok = c->status == MHD_HTTP_OK;
    struct span body =
        ok ? buf_span(&c->answer) : span_of(MHD_get_reason_phrase_for((unsigned)c->status));
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.len, (void *)body.data, MHD_RESPMEM_MUST_COPY);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", ok ? "application/json" : "text/plain");
    MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(c->http, (unsigned)c->status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result see_header(void *head, enum MHD_ValueKind kind, const char *name,
                                  const char *value)
{
    (void)kind;
    gate_see_header(head, name, value);
    return MHD_YES;
}

static void on_head(struct connection *c, const char *method)
{
    c->head = (struct head){ .target = c->target ?: "", .post = str_eq(method, "POST") };
    MHD_get_connection_values(c->http, MHD_HEADER_KIND, see_header, &c->head);
    struct refusal refusal = gate_admit(&c->server->gate, &c->head);
    if (refusal.status) {
        c->body_unread = c->head.body_bytes > 0;
        refuse(c, refusal, NULL);
        return;
    }
    c->holds_gate = true;
    enter(c, PHASE_BODY, RTS_BROKER_BODY_TIMEOUT_MS);
}

static int start_call(struct connection *c, jv request)
{
    AUTO_CLOSE_PAIR int call[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, call) < 0)
        return -errno;
    JV_AUTO note = JSON_OBJECT_OF("route", c->target);
    int r = link_send(c->server->link, note, call[1]);
    fd_close(&call[1]);
    r = r ?: json_write(call[0], request, NO_DEADLINE);
    if (r < 0 || shutdown(call[0], SHUT_WR) < 0)
        return r ?: -errno;
    c->call = fd_take(&call[0]);
    return 0;
}

static void on_body(struct connection *c)
{
    struct rts_err err = { 0 };
    JV_AUTO request = jv_invalid();
    struct refusal refusal =
        gate_rebuild(&c->server->gate, &c->head, buf_span(&c->body), &request, &err);
    if (refusal.status) {
        refuse(c, refusal, err.message);
    } else if (start_call(c, request) < 0) {
        settle(c, MHD_HTTP_GONE);
    } else {
        enter(c, PHASE_CALLING, 0); /* the monitor keeps the time */
        MHD_suspend_connection(c->http);
    }
}

static struct connection *connection_of(struct MHD_Connection *http)
{
    return MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *http,
                                  const char *decoded_url, const char *method, const char *version,
                                  const char *data, size_t *size, void **context)
{
    (void)decoded_url, (void)version, (void)context;
    struct connection *c = connection_of(http);
    if (!c)
        return MHD_NO;
    if (c->phase == PHASE_HEAD) {
        on_head(c, method);
    } else if (c->phase == PHASE_BODY && *size > 0) {
        /* A chunked body declares no length. One byte past the bound is enough to refuse it. */
        size_t max = ((struct server *)server)->gate.grant->mode->max_body_bytes;
        if (c->body.len <= max)
            buf_add(&c->body, (struct span){ data, *size });
        *size = 0;
    } else if (c->phase == PHASE_BODY) {
        on_body(c);
    }
    return c->phase == PHASE_ANSWERING ? respond(c) : MHD_YES;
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
        enter(c, PHASE_LINGERING, BROKER_LINGER_MS);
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
    enter(c, PHASE_HEAD, RTS_BROKER_HEADER_TIMEOUT_MS);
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
    if (c->phase == PHASE_CALLING) {
        fds[0] = (struct pollfd){ .fd = c->fd }; /* only a hang-up */
        fds[1] = (struct pollfd){ .fd = c->call, .events = POLLIN };
    }
    return c->phase == PHASE_FREE ? NO_DEADLINE : c->deadline;
}

static void advance_call(struct connection *c, bool abandoned, bool readable)
{
    size_t max = LINK_STATUS_DIGITS + RTS_MAX_BROKER_ANSWER_BYTES;
    if (!abandoned && (!readable || io_read_some(c->call, max, &c->answer) > 0))
        return;
    int64_t status = MHD_HTTP_GONE;
    if (!abandoned && c->answer.len >= LINK_STATUS_DIGITS) {
        AUTO_FREE char *digits = xasprintf("%.*s", LINK_STATUS_DIGITS, c->answer.data);
        IGNORE(text_to_int(digits, 200, 599, &status));
        buf_consume(&c->answer, LINK_STATUS_DIGITS);
    }
    settle(c, (int)status);
    MHD_resume_connection(c->http);
}

void connection_advance(struct connection *connection, const struct pollfd fds[2])
{
    struct connection *c = connection;
    char dropped[KIB(16)];
    if (c->phase == PHASE_FREE)
        return;
    if (c->phase == PHASE_CALLING) {
        advance_call(c, fds[0].revents, fds[1].revents);
        return;
    }
    bool late = deadline_left_ms(c->deadline) == 0;
    bool finished = fds[0].revents && read(c->fd, dropped, sizeof dropped) <= 0;
    if (!c->http && (late || finished)) {
        release(c);
    } else if (late) {
        /* libmicrohttpd sees the end of the connection, and tells on_change. */
        shutdown(c->fd, SHUT_RDWR);
        c->deadline = NO_DEADLINE;
    }
}
