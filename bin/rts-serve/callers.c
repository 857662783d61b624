/* Gives each request to a new front. A front has read a stranger's bytes, so it is not trusted. */
#include "callers.h"

#include "bounds.h"
#include "children.h"
#include "protocol.h"
#include "watch.h"

#include "base/io.h"

#include <sys/queue.h>
#include <sys/socket.h>

enum stage {
    IDLE,       /* it has sent nothing yet */
    READABLE,   /* it waits for a front */
    READING,    /* and then for that to read its request, and for requests that came before it */
    RESPONDING, /* a front is writing its HTTP response */
    STAGES,
};

struct connection {
    TAILQ_ENTRY(connection) place;
    enum stage stage;
    deadline_t since, heard_at; /* when it entered its stage; when its front last spoke */
    struct watch socket, front;
    int front_handle;
    bool has_token;
    struct arrival arrival;
};

/*
 * Each list is in the order in which its connections came. The first index is whether it is HTTP.
 */
static TAILQ_HEAD(connection_list, connection) lists[2][STAGES];
static size_t counts[2][STAGES];
static int spare_fronts[SERVE_SPARE_FRONTS];
static size_t n_spare_fronts;
static const struct caller_handlers *handlers;

static struct connection *oldest(bool is_http, enum stage stage)
{
    return TAILQ_FIRST(&lists[is_http][stage]);
}

static void leave_list(struct connection *connection)
{
    TAILQ_REMOVE(&lists[connection->arrival.is_http][connection->stage], connection, place);
    counts[connection->arrival.is_http][connection->stage]--;
}

static void join_list(struct connection *connection, enum stage stage)
{
    connection->stage = stage;
    connection->since = deadline_in(0);
    TAILQ_INSERT_TAIL(&lists[connection->arrival.is_http][stage], connection, place);
    counts[connection->arrival.is_http][stage]++;
}

static void end_front(struct connection *connection)
{
    if (connection->front_handle < 0 && connection->front.fd >= 0)
        connection->front_handle = spawner_take_handle(connection->front.fd);
    spawner_kill(&connection->front_handle);
    watch_close(&connection->front);
}

static void drop(struct connection *connection)
{
    leave_list(connection);
    end_front(connection);
    watch_close(&connection->socket);
    fd_close(&connection->arrival.file);
    free(connection);
}

static struct connection *make_connection(int socket, bool is_http, enum stage stage)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    *connection = (struct connection){
        .socket.fd = socket, .front = NO_WATCH, .front_handle = -1, .arrival = { -1, -1, is_http }
    };
    join_list(connection, stage);
    return connection;
}

static void on_readable(void *context)
{
    struct connection *connection = context;
    char first;
    if (recv(connection->socket.fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) <= 0) {
        drop(connection);
        return;
    }
    watch_stop(&connection->socket);
    leave_list(connection);
    join_list(connection, READABLE);
}

void callers_add(int socket, bool is_http)
{
    if (is_http && counts[true][IDLE] >= SERVE_MAX_IDLE_HTTP)
        drop(oldest(true, IDLE));
    struct connection *connection = make_connection(socket, is_http, IDLE);
    watch_start(&connection->socket, POLLIN, on_readable, connection);
}

bool callers_are_behind(void)
{
    return counts[true][READABLE] >= SERVE_MAX_IDLE_HTTP;
}

static int answer_head(struct connection *connection, jv note)
{
    AUTO_BUF body = { 0 };
    const char *path = json_get_str(note, "path");
    int64_t status = handlers->judge(path, json_get_str(note, "token"), &body);
    connection->has_token = status == 200 && str_eq(path, "/v1/turns");
    JV_AUTO verdict = JSON_OBJECT_OF("route", "verdict", "status", status, "body", buf_span(&body));
    return link_send(connection->front.fd, verdict, -1);
}

static void on_note(void *context)
{
    struct connection *connection = context;
    struct arrival *arrival = &connection->arrival;
    connection->heard_at = deadline_in(0);
    if (connection->front_handle < 0) {
        if ((connection->front_handle = spawner_take_handle(connection->front.fd)) < 0)
            drop(connection);
        return;
    }
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int file = -1;
    const char *route =
        link_receive(connection->front.fd, &note, &file) < 0 ? NULL : json_get_str(note, "route");
    bool is_reading = connection->stage == READING;
    if (is_reading && str_eq(route, "head") && answer_head(connection, note) == 0)
        return;
    if (is_reading && str_eq(route, "turn") && (connection->has_token || !arrival->is_http) &&
        io_seal_received(file) == 0) {
        *arrival = (struct arrival){
            -1,
            fd_take(&file),
            arrival->is_http,
            json_get_bool(note, "streams"),
            json_get_bool(note, "keepsAlive"),
            (uint64_t)json_get_int(note, "channel", 0),
            (uint64_t)json_get_int(note, "guest", 0),
            (uint64_t)json_get_int(note, "turnId", 0),
        };
        end_front(connection);
        return;
    }
    int socket = arrival->is_http && json_get_bool(note, "keepsAlive")
                     ? watch_take(&connection->socket)
                     : -1;
    drop(connection);
    if (socket >= 0)
        callers_add(socket, true);
}

/* A spare front may have died, in which case the note cannot be sent. */
static int start_front(struct connection *connection, jv note)
{
    for (bool is_spare = true; is_spare;) {
        is_spare = n_spare_fronts > 0;
        AUTO_CLOSE int link = is_spare ? spare_fronts[0] : children_fork(CHILD_FRONTS);
        if (is_spare)
            memmove(spare_fronts, spare_fronts + 1, --n_spare_fronts * sizeof *spare_fronts);
        if (link >= 0 && link_send(link, note, connection->socket.fd) == 0) {
            connection->front.fd = fd_take(&link);
            watch_start(&connection->front, POLLIN, on_note, connection);
            return 0;
        }
    }
    return -1;
}

int callers_open_answer(struct arrival *arrival)
{
    if (!arrival->is_http)
        return fd_take(&arrival->connection);
    AUTO_CLOSE_PAIR int lines[2] = { -1, -1 };
    struct connection *connection =
        make_connection(fd_take(&arrival->connection), true, RESPONDING);
    JV_AUTO note = JSON_OBJECT_OF("route", "respond", "streams", arrival->streams, "keepsAlive",
                                  arrival->keeps_alive);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, lines) == 0 &&
        start_front(connection, note) == 0 && link_send(connection->front.fd, note, lines[0]) == 0)
        return fd_take(&lines[1]);
    drop(connection);
    return -1;
}

/* Slow strangers must not keep a caller with the token, or a health check, from being read. */
static bool make_room_to_read(bool is_http)
{
    struct connection *connection;
    if (counts[is_http][READING] < SERVE_MAX_READING)
        return true;
    TAILQ_FOREACH(connection, &lists[is_http][READING], place)
    {
        /* On a busy machine the delay may be our front's, or our own in reading its note. */
        if (is_http && !connection->has_token && connection->heard_at &&
            deadline_left_ms(connection->heard_at + SERVE_ORDER_MS) == 0 &&
            poll(&(struct pollfd){ connection->front.fd, POLLIN }, 1, 0) == 0) {
            drop(connection);
            return true;
        }
    }
    return false;
}

static void start_reading(bool is_http)
{
    for (struct connection *next;
         (next = oldest(is_http, READABLE)) && make_room_to_read(is_http);) {
        JV_AUTO note = JSON_OBJECT_OF("route", is_http ? "http" : "line");
        if (start_front(next, note) < 0)
            return;
        leave_list(next);
        join_list(next, READING);
    }
}

/*
 * Fronts read side by side, but a channel's turns must join the queue in the order that they came.
 */
static void hand_over(bool is_http)
{
    for (struct connection *connection = oldest(is_http, READING), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, place);
        if (connection->arrival.file >= 0) {
            struct arrival arrival = connection->arrival;
            arrival.connection = watch_take(&connection->socket);
            connection->arrival.file = -1;
            drop(connection);
            handlers->take_turn(arrival);
        } else if ((connection->has_token || !is_http) &&
                   deadline_left_ms(connection->since + SERVE_ORDER_MS) > 0) {
            return;
        }
    }
}

void callers_advance(bool is_quiet)
{
    for (int is_http = 0; is_http < 2; is_http++) {
        hand_over(is_http);
        start_reading(is_http);
    }
    for (int link; n_spare_fronts < (is_quiet ? SERVE_SPARE_FRONTS : 1) &&
                   (link = children_fork(CHILD_FRONTS)) >= 0;)
        spare_fronts[n_spare_fronts++] = link;
}

void callers_expire(void)
{
    /* A front keeps its own deadlines, so this is for one that has been subverted or stopped. */
    static const int64_t limits_ms[STAGES] = { SERVE_IDLE_MS, SERVE_IDLE_MS,
                                               SERVE_HEAD_MS + SERVE_BODY_MS + SERVE_WRITE_MS };
    for (int is_http = 0; is_http < 2; is_http++)
        for (enum stage stage = 0; stage < RESPONDING; stage++)
            for (struct connection *first; (first = oldest(is_http, stage)) &&
                                           deadline_left_ms(first->since + limits_ms[stage]) == 0;)
                drop(first);
}

bool callers_are_busy(void)
{
    return counts[false][READABLE] + counts[false][READING] + counts[true][RESPONDING] > 0;
}

void callers_init(const struct caller_handlers *given)
{
    handlers = given;
    for (int is_http = 0; is_http < 2; is_http++)
        for (enum stage stage = 0; stage < STAGES; stage++)
            TAILQ_INIT(&lists[is_http][stage]);
}

void callers_stop(void)
{
    for (int is_http = 0; is_http < 2; is_http++)
        for (enum stage stage = 0; stage < STAGES; stage++)
            while (oldest(is_http, stage))
                drop(oldest(is_http, stage));
    while (n_spare_fronts > 0)
        close(spare_fronts[--n_spare_fronts]);
}
