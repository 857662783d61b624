/* Distrusts the other end: it may send a line without end, or never read. */
#include "json/lines.h"

#include "base/text.h"

#include <limits.h>
#include <sys/param.h>

enum { READ_BYTES = KIB(256) };

/* Into a new buffer, so that neither a long line's room nor a key outlasts its line. */
static void drop_front(struct buf *data, size_t count)
{
    AUTO_BUF rest = { 0 };
    if (count < data->len)
        buf_add(&rest, span_from(buf_span(data), count));
    buf_move(data, &rest);
}

/* A file that an editor saved as UTF-16 has no lines until it has been converted, whole. */
static bool is_utf16(const struct line_reader *reader)
{
    struct span data = buf_span(&reader->data);
    return !reader->begun && data.len <= reader->max && text_has_utf16_bom(data);
}

ssize_t line_reader_fill(struct line_reader *reader)
{
    /* Small at first, since most lines are short and each page that is touched takes time. */
    size_t wanted = MIN(MAX(reader->data.len, (size_t)KIB(8)), (size_t)READ_BYTES);
    ssize_t n = read(reader->fd, buf_reserve(&reader->data, wanted), wanted);
    if (n > 0) {
        buf_resize(&reader->data, reader->data.len + (size_t)n);
    } else if (n == 0 || (errno != EAGAIN && errno != EINTR)) {
        reader->ended = true;
        if (is_utf16(reader))
            text_from_file(&reader->data);
    }
    return MAX(n, 0);
}

void line_reader_forget(struct line_reader *reader)
{
    if (reader->start > 0)
        drop_front(&reader->data, reader->start);
    reader->scanned -= reader->start;
    reader->start = 0;
}

void line_reader_drop(struct line_reader *reader)
{
    buf_free(&reader->data);
    reader->start = reader->scanned = 0;
    reader->overlong = false;
}

/* The last line needs no newline. */
static bool cut_line(struct line_reader *reader, struct span *ret)
{
    struct span data = buf_span(&reader->data);
    const char *newline = memchr(data.data + reader->scanned, '\n', data.len - reader->scanned);
    size_t end = newline ? (size_t)(newline - data.data) : data.len;
    reader->scanned = newline ? end + 1 : end;
    if (!newline && (!reader->ended || reader->start == end))
        return false;
    *ret = (struct span){ data.data + reader->start, end - reader->start };
    reader->start = reader->scanned;
    return true;
}

int line_reader_next(struct line_reader *reader, struct span *ret)
{
    if (is_utf16(reader))
        return 0;
    for (struct span line; cut_line(reader, &line);) {
        bool was_reported = reader->overlong;
        reader->begun = true;
        reader->overlong = false;
        if (was_reported)
            continue;
        if (line.len > reader->max)
            return -EFBIG;
        *ret = text_trim(line);
        if (ret->len > 0)
            return 1;
    }

    bool overflows = !reader->overlong && reader->data.len - reader->start > reader->max;
    reader->overlong |= overflows;
    reader->begun |= overflows;
    reader->start = reader->overlong ? reader->data.len : reader->start;
    line_reader_forget(reader);
    return overflows ? -EFBIG : 0;
}

int json_read_line(int fd, const struct json_bounds *bounds, deadline_t deadline, jv *ret,
                   struct rts_err *err)
{
    struct line_reader reader = { fd, bounds->max_bytes };
    struct span line = span_of("");
    int r;
    while ((r = line_reader_next(&reader, &line)) == 0 &&
           (r = reader.ended ? -EPIPE : wait_fd(fd, POLLIN, deadline)) == 0)
        line_reader_fill(&reader);
    r = r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "no line came")
              : json_parse(line, bounds, ret, err);
    buf_free(&reader.data);
    return r;
}

/* stdout is shared and so stays blocking, but once it polls writable PIPE_BUF never blocks. */
void line_writer_send(struct line_writer *writer)
{
    struct pollfd room = { writer->fd, POLLOUT, 0 };
    while (!writer->failure && line_writer_backlog(writer) > 0 && poll(&room, 1, 0) > 0) {
        ssize_t n = write(writer->fd, writer->data.data + writer->sent,
                          MIN(line_writer_backlog(writer), PIPE_BUF));
        if (n < 0 && errno != EAGAIN && errno != EINTR)
            writer->failure = -errno;
        writer->sent += n > 0 ? (size_t)n : 0;
    }
    if (writer->failure)
        writer->sent = writer->data.len;
    if (writer->sent > line_writer_backlog(writer)) {
        drop_front(&writer->data, writer->sent);
        writer->sent = 0;
    }
}

void line_writer_add_text(struct line_writer *writer, struct span line)
{
    buf_add(&writer->data, line);
    buf_add_char(&writer->data, '\n');
    line_writer_send(writer);
}

void line_writer_add(struct line_writer *writer, jv line)
{
    json_dump(&writer->data, line);
    line_writer_add_text(writer, span_of(""));
}
