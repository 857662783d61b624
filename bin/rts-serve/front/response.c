/* Writes HTTP responses. The caller may be slow to read, or gone. */
#include "front.h"

#include "base/io.h"
#include "json/lines.h"
#include "json/result.h"

#include <inttypes.h>
#include <sys/socket.h>

static const int statuses[RTS_SYSTEM + 1] = {
    [RTS_BAD_REQUEST] = 400,   [RTS_TOO_LARGE] = 413,
    [RTS_REFUSED] = 403,       [RTS_NOT_FOUND] = 404,
    [RTS_BUSY] = 503,          [RTS_QUOTA] = 429,
    [RTS_TIMEOUT] = 504,       [RTS_CANCELLED] = 503,
    [RTS_NO_CREDENTIAL] = 502, [RTS_UPSTREAM] = 502,
    [RTS_CALL_LIMIT] = 502,    [RTS_RESOURCE_LIMIT] = 502,
    [RTS_WORKER_FAILED] = 502, [RTS_SANDBOX_UNAVAILABLE] = 503,
};

static bool send_bytes(int connection, const struct buf *bytes)
{
    return io_write_all(connection, buf_span(bytes), deadline_in(SERVE_WRITE_MS)) == 0;
}

/* HTTP lets the reason after a status be any text, and no client reads it. */
static void add_head(struct buf *out, struct response response)
{
    buf_printf(
        out,
        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nCache-Control: no-store\r\nConnection: %s\r\n%s",
        response.status, response.status == 200 ? "OK" : "Failed",
        response.type ?: "application/json", response.keeps_alive ? "keep-alive" : "close",
        response.headers ?: "");
}

bool response_send(int connection, struct response response)
{
    AUTO_BUF out = { 0 };
    add_head(&out, response);
    buf_printf(&out, "Content-Length: %zu\r\n\r\n", response.body.len);
    if (!response.omits_body)
        buf_add(&out, response.body);
    return send_bytes(connection, &out) && response.keeps_alive;
}

/* Fills in the status that fits a result, and appends the headers that go with that. */
static void fit_to(jv result, struct response *response, struct buf *headers)
{
    jv error = json_peek(result, "error");
    bool is_retryable = json_get_bool(error, "retryable");
    int fitting = statuses[error_code_named(json_get_str(error, "code"))]
                      ?: is_retryable ? 503
                                      : 500;
    response->status = response->status ?: jv_is_valid(error) ? fitting : 200;
    buf_add_str(headers, response->headers ?: "");
    if (is_retryable)
        buf_printf(headers, "Retry-After: %" PRId64 "\r\n",
                   (json_get_int(error, "retryAfterMs", 1) + 999) / 1000);
    response->headers = buf_str(headers);
}

static bool send_result(int connection, struct response response, jv result)
{
    AUTO_BUF headers = { 0 };
    AUTO_BUF body = { 0 };
    json_dump(&body, result);
    buf_add_char(&body, '\n');
    fit_to(result, &response, &headers);
    response.body = buf_span(&body);
    return response_send(connection, response);
}

bool response_send_failure(int connection, struct response response, const struct rts_err *err)
{
    JV_AUTO result = result_failure(err);
    return send_result(connection, response, result);
}

/*
 * The status waits for the first line, so that a turn which is refused at once has a fitting one.
 */
static bool send_event(int connection, jv line, bool is_first)
{
    AUTO_BUF headers = { 0 };
    AUTO_BUF out = { 0 };
    if (is_first) {
        struct response response = { .type = "text/event-stream",
                                     .headers = "X-Accel-Buffering: no\r\n" };
        fit_to(line, &response, &headers);
        add_head(&out, response);
        buf_add_str(&out, "\r\n");
    }
    buf_add_str(&out, "data: ");
    json_dump(&out, line);
    buf_add_str(&out, "\n\n");
    return send_bytes(connection, &out);
}

/* Gives the next line. If the caller hangs up, the turn is told so, and then ends with a result. */
static jv next_line(int connection, struct line_reader *reader)
{
    struct pollfd fds[] = { { reader->fd, POLLIN }, { connection, POLLRDHUP } };
    for (;;) {
        struct span text;
        while (line_reader_next(reader, &text) > 0) {
            jv line = json_parse_or_absent(text);
            if (jv_is_valid(line))
                return line;
        }
        if (reader->ended || wait_poll(fds, ARRAY_LEN(fds), NO_DEADLINE) < 0)
            break;
        if (fds[0].revents)
            line_reader_fill(reader);
        if (fds[1].revents) {
            shutdown(reader->fd, SHUT_WR);
            fds[1].fd = -1;
        }
    }
    struct rts_err err = { 0 };
    error_record(&err, RTS_SYSTEM, "the service ended before the turn did");
    err.retryable = true;
    return result_failure(&err);
}

bool response_relay(int connection, int lines, bool streams, bool keeps_alive)
{
    CLEANUP(line_reader_drop) struct line_reader reader = { lines, RTS_MAX_ENVELOPE_BYTES };
    for (bool is_first = true;;) {
        JV_AUTO line = next_line(connection, &reader);
        bool is_result = json_has_kind(line, "ok", JSON_BOOL);
        /* An HTTP caller cannot answer calls, so a key or a tool that needs the host fails. */
        JV_AUTO answer = JSON_OBJECT_OF("id", json_peek(line, "id"), "error", "no host");
        if (json_has(line, "call"))
            IGNORE(json_write(lines, answer, deadline_in(SERVE_WRITE_MS)));
        if (is_result && !streams)
            return send_result(connection, (struct response){ .keeps_alive = keeps_alive }, line);
        if (!streams || !(is_result || json_has(line, "event")))
            continue;
        if (!send_event(connection, line, is_first) || is_result)
            return false;
        is_first = false;
    }
}
