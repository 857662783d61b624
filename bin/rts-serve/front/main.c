/*
 * rts-serve-front reads one request of a caller's, or writes one HTTP response, and then ends. So
 * a front that a request has subverted never sees another. It has no config and no token, and
 * before it reads a byte it gives up files, the network, forking and exec.
 */
#include "front.h"

#include "base/digest.h"
#include "base/io.h"
#include "base/text.h"
#include "confine/confine.h"
#include "plan/request.h"
#include "json/result.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

struct front {
    int link, connection, file;
};

static int parse_request(struct buf *text, jv *ret, struct rts_err *err)
{
    struct json_bounds bounds = { .max_bytes = RTS_MAX_TURN_BYTES };
    if (json_parse_file(text, &bounds, ret, err) < 0)
        return rts_context(err, "request");
    return 0;
}

/* Returns the note for the master, or absent once the caller has been answered. */
static jv read_line(const struct front *front)
{
    struct rts_err err = { 0 };
    AUTO_BUF line = { 0 };
    JV_AUTO input = jv_invalid();
    JV_AUTO note = jv_invalid();
    int r = io_read_line(front->connection, RTS_MAX_TURN_BYTES, deadline_in(SERVE_BODY_MS), &line);
    r = r < 0 && r != -EFBIG ? rts_fail_errno(&err, r, RTS_BAD_REQUEST, "cannot read the request")
                             : parse_request(&line, &input, &err);
    bool has_host = !json_equal(json_peek(input, "host"), jv_false());
    if (r == 0 && !request_is_settled(input) &&
        (r = turn_describe(input, has_host, front->file, &note, &err)) == 0)
        return json_take(&note);
    JV_AUTO result = r < 0 ? result_failure(&err) : jv_copy(input);
    IGNORE(json_write(front->connection, result, deadline_in(SERVE_WRITE_MS)));
    return jv_invalid();
}

/* Reads until `*is_enough`, or until the request has a refusal. */
static void read_until(int connection, struct http_request *request, const bool *is_enough,
                       int64_t ms)
{
    static char bytes[KIB(64)];
    for (deadline_t deadline = deadline_in(ms); !*is_enough && !request->refusal;) {
        ssize_t n =
            wait_fd(connection, POLLIN, deadline) < 0 ? -1 : read(connection, bytes, sizeof bytes);
        if (n > 0)
            http_request_feed(request, (struct span){ bytes, (size_t)n });
        else if (n == 0 || errno != EAGAIN || deadline_left_ms(deadline) == 0)
            request->refusal = n == 0 ? 400 : 408;
    }
}

static bool refuse(int connection, struct http_request *request, int status)
{
    static const struct {
        int status;
        enum rts_code code;
        const char *message, *header;
    } all[] = {
        { 400, RTS_BAD_REQUEST, "this is not a well-formed HTTP/1 request" },
        { 401, RTS_REFUSED, "needs the header Authorization: Bearer TOKEN, with the service's token", "WWW-Authenticate: Bearer\r\n" },
        { 404, RTS_NOT_FOUND, "the paths are /v1/turns, /healthz, /readyz and /metrics" },
        { 405, RTS_BAD_REQUEST, "this path takes another method" },
        { 408, RTS_TIMEOUT, "the request did not arrive in time" },
        { 413, RTS_TOO_LARGE, "the request is larger than 32 MiB" },
        { 431, RTS_TOO_LARGE, "the headers are larger than 16 KiB" },
    }, *why = all;
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    _Static_assert(RTS_MAX_TURN_BYTES == MIB(32) && SERVE_MAX_HEAD_BYTES == KIB(16),
                   "see the messages");
    while (why->status != status && why + 1 < all + ARRAY_LEN(all))
        why++;
    const char *allowed = str_eq(http_request_path(request), "/v1/turns") ? "Allow: POST\r\n"
                                                                          : "Allow: GET, HEAD\r\n";
    struct response response = { status, .headers = status == 405 ? allowed : why->header,
                                 .keeps_alive = !request->refusal && request->http.is_done &&
                                                request->keeps_alive,
                                 .omits_body = str_eq(request->method, "HEAD") };
    struct rts_err err = { 0 };
    error_record(&err, why->code, "%s", why->message);
    return response_send_failure(connection, response, &err);
}

/* Closing with unread bytes would reset the connection, and the caller might lose the answer. */
static void hang_up(int connection)
{
    shutdown(connection, SHUT_WR);
    char rest[KIB(16)];
    for (deadline_t deadline = deadline_in(RTS_STOP_GRACE_MS);
         wait_fd(connection, POLLIN, deadline) == 0 && read(connection, rest, sizeof rest) > 0;)
        continue;
}

/* The master compares the token, so a front that is subverted cannot let itself in. */
static jv ask_master(int link, struct http_request *request)
{
    const char *path = http_request_path(request);
    if (!str_in(path, STR_LIST("/v1/turns", "/healthz", "/readyz", "/metrics")))
        return JSON_OBJECT_OF("status", 404L);
    if (!str_in(request->method,
                str_eq(path, "/v1/turns") ? STR_LIST("POST") : STR_LIST("GET", "HEAD")))
        return JSON_OBJECT_OF("status", 405L);
    struct digest token = digest_of(http_request_token(request));
    JV_AUTO note = JSON_OBJECT_OF("route", "head", "path", path, "token", token.hex);
    AUTO_CLOSE int none = -1;
    if (link_send(link, note, -1) < 0 || link_await(link, &note, &none) < 0)
        _exit(RTS_EXIT_OK);
    return json_take(&note);
}

static bool send_report(int connection, struct http_request *request, int status, struct span body)
{
    struct response response = { status, .body = span_of("{\"ok\":true}\n"),
                                 .keeps_alive = request->http.is_done && request->keeps_alive,
                                 .omits_body = str_eq(request->method, "HEAD") };
    struct rts_err err = { 0 };
    if (status != 200) {
        error_record(&err, error_code_named(body.data) ?: RTS_SYSTEM,
                     "the service cannot take a turn now");
        err.retryable = true;
        return response_send_failure(connection, response, &err);
    }
    if (body.len > 0) {
        response.type = "text/plain; version=0.0.4; charset=utf-8";
        response.body = body;
    }
    return response_send(connection, response);
}

/* Gives the note for the master if there is a turn. Returns whether the connection can be kept. */
static bool read_http(const struct front *front, jv *ret)
{
    int connection = front->connection;
    CLEANUP(http_request_free) struct http_request request;
    http_request_start(&request);
    read_until(connection, &request, &request.http.head_is_done, SERVE_HEAD_MS);
    JV_AUTO verdict = request.refusal ? jv_invalid() : ask_master(front->link, &request);
    int status = request.refusal ?: (int)json_get_int(verdict, "status", 0);
    if (status / 100 == 4)
        return refuse(connection, &request, status);
    if (!str_eq(http_request_path(&request), "/v1/turns"))
        return send_report(connection, &request, status, json_get_text(verdict, "body"));

    if (request.expects_continue && !request.http.is_done)
        IGNORE(io_write_all(connection, span_of("HTTP/1.1 100 Continue\r\n\r\n"),
                            deadline_in(SERVE_WRITE_MS)));
    read_until(connection, &request, &request.http.is_done, SERVE_BODY_MS);
    if (request.refusal)
        return refuse(connection, &request, request.refusal);
    struct rts_err err = { 0 };
    JV_AUTO body = jv_invalid();
    int r = parse_request(&request.body, &body, &err);
    /* The body is a request, and never a step of a pipeline, which could forge its trace. */
    JV_AUTO input = JSON_OBJECT_OF("ok", jv_true(), "request",
                                   json_kind(body) == JSON_NULL ? jv_false() : body);
    if (r < 0 || turn_describe(input, json_get_bool(body, "stream"), front->file, ret, &err) < 0)
        return response_send_failure(connection,
                                     (struct response){ .keeps_alive = request.keeps_alive }, &err);
    return request.keeps_alive;
}

static bool respond(const struct front *front)
{
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int lines = -1;
    return link_await(front->link, &note, &lines) == 0 &&
           response_relay(front->connection, lines, json_get_bool(note, "streams"),
                          json_get_bool(note, "keepsAlive"));
}

static int serve(int link)
{
    struct front front = { link, .file = io_file_to_seal() };
    JV_AUTO order = jv_invalid();
    if (front.file < 0 || spawner_greet(link) < 0 ||
        confine_limit(RLIMIT_FSIZE, RTS_MAX_STEP_BYTES, RTS_MAX_STEP_BYTES) < 0 ||
        confine_to(filter_front) < 0 || link_await(link, &order, &front.connection) < 0)
        return RTS_EXIT_OPERATOR;
    JV_AUTO turn = jv_invalid();
    const char *route = json_get_str(order, "route");
    bool keeps_alive = false;
    if (str_eq(route, "line"))
        turn = read_line(&front);
    else
        keeps_alive = str_eq(route, "http") ? read_http(&front, &turn) : respond(&front);
    if (!keeps_alive && !jv_is_valid(turn))
        hang_up(front.connection);

    JV_AUTO note = jv_is_valid(turn) ? jv_copy(turn) : JSON_OBJECT_OF("route", "done");
    json_set(&note, "keepsAlive", keeps_alive);
    return link_send(link, note, jv_is_valid(turn) ? front.file : -1) < 0;
}

int main(void)
{
    json_init();
    text_load_converter();
    confine_wipe_environment();
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || confine_files(NULL, 0) < 0)
        return RTS_EXIT_OPERATOR;
    _exit(serve(spawner_serve()));
}
