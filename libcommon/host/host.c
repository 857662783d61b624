/*
 * Calls to the host. It is trusted with what it answers, but not to answer: it may be silent, slow
 * to read, or print nonsense, and none of that may spill over into the next call.
 */
#include "host/host.h"

#include "base/io.h"
#include "base/text.h"
#include "secret/secret.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/param.h>

static void queue(struct host *host, jv line)
{
    json_dump(&host->to_send, line);
    buf_add_char(&host->to_send, '\n');
}

/* A shared stdout stays blocking, but once it polls writable PIPE_BUF bytes never block. */
static int send_some(struct host *host)
{
    struct span rest = span_from(buf_span(&host->to_send), host->sent);
    ssize_t n = write(STDOUT_FILENO, rest.data, host->is_ours ? rest.len : MIN(rest.len, PIPE_BUF));
    if (n < 0 && errno != EAGAIN && errno != EINTR)
        return -errno;
    host->sent += n > 0 ? (size_t)n : 0;
    if (host->sent == host->to_send.len) {
        buf_free(&host->to_send);
        host->sent = 0;
    }
    return 0;
}

void host_flush(struct host *host, deadline_t deadline)
{
    while (host->to_send.len > 0 && wait_fd(STDOUT_FILENO, POLLOUT, deadline) == 0 &&
           send_some(host) == 0)
        continue;
}

static void flush(struct host *host, int64_t within_ms)
{
    cancel_hold();
    host_flush(host, deadline_in(within_ms));
    cancel_release();
}

void host_tell(struct host *host, jv event)
{
    queue(host, event);
    flush(host, RTS_HOST_FLUSH_MS);
}

void host_close(struct host *host)
{
    /* Half a line would run into the turn's result, which follows on the same pipe. */
    flush(host, RTS_STOP_GRACE_MS);
    buf_free(&host->to_send);
    secret_wipe(&host->received);
}

/* One call's view of the stream. */
struct listener {
    const char *id;
    struct json_bounds bounds;
    int64_t stale; /* bytes that were sent before the question, and so are no reply to it */
    size_t scanned;
    jv answer;
};

/* 1 for the answer, 0 to read on, -1 for nonsense. */
static int judge_line(struct listener *listener, struct span line, struct rts_err *err)
{
    JV_AUTO value = jv_invalid();
    if (text_trim(line).len == 0)
        return 0;
    int r = json_parse(line, &listener->bounds, &value, err);
    /* Earlier nonsense with no newline runs into the answer, which starts where the stale ends. */
    if (r < 0 && listener->stale > 0 && (size_t)listener->stale < line.len)
        r = json_parse(span_from(line, (size_t)listener->stale), &listener->bounds, &value, err);
    if (r < 0 || !json_get_str(value, "id"))
        return listener->stale > 0 ? 0
                                   : rts_fail(err, RTS_UPSTREAM,
                                              "the host sent a line that is not a JSON object with "
                                              "a string \"id\"");
    if (!str_eq(json_get_str(value, "id"), listener->id))
        return 0; /* late, for a call that was cancelled */
    json_replace_take(&listener->answer, json_take(&value));
    return 1;
}

static int judge_lines(struct host *host, struct listener *listener, struct rts_err *err)
{
    struct buf *received = &host->received;
    int r = 0;
    for (const char *end; r == 0 && received->len > listener->scanned &&
                          (end = memchr(received->data + listener->scanned, '\n',
                                        received->len - listener->scanned));) {
        struct span line = { received->data, (size_t)(end - received->data) };
        r = host->overlong ? 0 : judge_line(listener, line, err);
        host->overlong = false;
        listener->stale -= (int64_t)line.len + 1;
        listener->scanned = 0;
        AUTO_SECRET rest = { 0 }; /* moved, so that no key stays behind in the buffer's tail */
        buf_add(&rest, span_from(buf_span(received), line.len + 1));
        secret_wipe(received);
        buf_move(received, &rest);
    }
    listener->scanned = r == 0 ? received->len : 0;
    return r;
}

static int receive_some(struct host *host, struct listener *listener, struct rts_err *err)
{
    size_t max = host->bounds.max_bytes ?: RTS_MAX_HOST_LINE_BYTES;
    ssize_t n = io_read_some(STDIN_FILENO, max, &host->received);
    if (n > 0 || n == -EAGAIN)
        return 0;
    if (n != -EFBIG)
        return rts_fail(err, RTS_CANCELLED, "the host has closed our stdin");
    int r = judge_lines(host, listener, err);
    if (r != 0 || host->received.len <= max)
        return r;

    bool is_ours = !host->overlong && listener->stale <= 0;
    listener->stale -= (int64_t)host->received.len;
    listener->scanned = 0;
    secret_wipe(&host->received);
    host->overlong = true;
    return is_ours ? rts_fail(err, RTS_UPSTREAM, "the host's answer is too long") : 0;
}

static int await_answer(struct host *host, struct listener *listener, deadline_t deadline,
                        struct rts_err *err)
{
    int verdict;
    while ((verdict = judge_lines(host, listener, err)) == 0) {
        struct pollfd fds[] = {
            { STDIN_FILENO, POLLIN, 0 },
            { host->to_send.len > 0 ? STDOUT_FILENO : -1, POLLOUT, 0 },
        };
        int r = wait_poll(fds, ARRAY_LEN(fds), deadline);
        if (r == 0 && fds[1].revents)
            r = send_some(host);
        if (r < 0)
            return rts_fail_errno(err, r, RTS_UPSTREAM, "no answer from the host");
        if (fds[0].revents && (verdict = receive_some(host, listener, err)) != 0)
            break;
    }
    return verdict < 0 ? -1 : 0;
}

int host_ask(struct host *host, jv question, jv caller, deadline_t deadline, jv *ret,
             struct rts_err *err)
{
    AUTO_FREE char *id = xasprintf("%" PRId64, ++host->last_id);
    JV_AUTO line = JSON_OBJECT_OF("call", json_peek(question, "call"), "id", id);
    json_extend(&line, question);
    json_extend(&line, caller);
    queue(host, line);

    int unread = 0;
    IGNORE(ioctl(STDIN_FILENO, FIONREAD, &unread));
    struct listener listener = { id, host->bounds, .stale = (int64_t)host->received.len + unread };
    listener.bounds.repair_utf8 = true;
    if (await_answer(host, &listener, deadline, err) < 0) {
        JV_AUTO cancel = JSON_OBJECT_OF("cancel", id);
        host_tell(host, cancel);
        return -1;
    }
    json_replace_take(ret, listener.answer);
    return 0;
}
