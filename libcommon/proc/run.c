/* Feeds a child and collects its output. Distrusts the child: it may flood, stall or never read. */
#include "proc/proc.h"

#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>

void proc_io_free(struct proc_io *io)
{
    buf_free(&io->out.data);
    buf_free(&io->err.data);
    if (io->open) {
        fd_close(&io->in_fd);
        fd_close(&io->out_fd);
        fd_close(&io->err_fd);
    }
}

int proc_start_io(const struct proc_spec *spec, struct proc_io *io, struct proc *ret)
{
    bool share_data = io->stdio & PROC_SHARE_STDIN_STDOUT;
    bool share_err = io->stdio & PROC_SHARE_STDERR;
    AUTO_CLOSE_PAIR int in[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int out[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int err[2] = { -1, -1 };
    if ((!share_data && !io->stdout_fd && pipe2(out, O_CLOEXEC) < 0) ||
        (!share_err && pipe2(err, O_CLOEXEC) < 0) ||
        (io->is_fed_later && (pipe2(in, O_CLOEXEC) < 0 || io_set_nonblocking(in[1]) < 0)))
        return -errno;
    /* Input that is known from the start is a file, so a child that does not read blocks nobody. */
    if (!share_data && !io->is_fed_later && (in[0] = io_sealed_file(io->input)) < 0)
        return in[0];

    struct proc_spec whole = *spec;
    whole.fds[STDIN_FILENO] = share_data ? STDIN_FILENO : in[0];
    whole.fds[STDOUT_FILENO] = share_data ? STDOUT_FILENO : io->stdout_fd ?: out[1];
    whole.fds[STDERR_FILENO] = share_err ? STDERR_FILENO : err[1];
    whole.n_fds = MAX(spec->n_fds, 3);
    int r = proc_start(&whole, ret);
    if (r < 0)
        return r;
    io->open = true;
    io->in_fd = fd_take(&in[1]);
    io->out_fd = fd_take(&out[0]);
    io->err_fd = fd_take(&err[0]);
    return 0;
}

/* Writes what the pipe takes now. proc_collect writes the rest, as the child reads. */
void proc_feed(struct proc_io *io, struct span input)
{
    ssize_t n = write(io->in_fd, input.data, input.len);
    io->input = span_from(input, (size_t)MAX(n, 0));
    if (io->input.len == 0 || (n < 0 && errno != EAGAIN))
        fd_close(&io->in_fd);
}

ssize_t proc_read_stream(int *fd, struct proc_stream *stream)
{
    char chunk[KIB(64)];
    ssize_t n = TEMP_FAILURE_RETRY(read(*fd, chunk, sizeof chunk));
    if (n <= 0) {
        fd_close(fd);
        return n < 0 ? -errno : 0;
    }
    size_t room = stream->max - stream->data.len;
    buf_add(&stream->data, (struct span){ chunk, MIN((size_t)n, room) });
    if ((size_t)n > room && !stream->truncate)
        return -EFBIG;
    int r = stream->on_data ? stream->on_data(&stream->data, stream->context) : 0;
    return r < 0 ? r : n;
}

/*
 * Reads only what the child wrote before it exited, since a daemon that it started may keep the
 * pipe open.
 */
static int drain_stream(int *fd, struct proc_stream *stream)
{
    int waiting = 0;
    if (*fd >= 0)
        IGNORE(ioctl(*fd, FIONREAD, &waiting));
    while (waiting > 0) {
        ssize_t n = proc_read_stream(fd, stream);
        if (n <= 0)
            return (int)n;
        waiting -= (int)n;
    }
    return 0;
}

int proc_collect(struct proc *proc, struct proc_io *io, deadline_t deadline)
{
    for (bool exited = false; !exited;) {
        struct pollfd fds[] = {
            { io->out_fd, POLLIN, 0 },
            { io->err_fd, POLLIN, 0 },
            { proc->exit_socket, POLLIN, 0 },
            { io->in_fd, POLLOUT, 0 },
        };
        ssize_t r = wait_poll(fds, ARRAY_LEN(fds), deadline);
        if (r >= 0 && fds[3].revents)
            proc_feed(io, io->input);
        if (r >= 0 && fds[0].revents)
            r = proc_read_stream(&io->out_fd, &io->out);
        if (r >= 0 && fds[1].revents)
            r = proc_read_stream(&io->err_fd, &io->err);
        if (r < 0)
            return (int)r;
        exited = fds[2].revents != 0;
    }
    int r = proc_wait(proc, NO_DEADLINE, &io->status);
    if (r == 0)
        r = drain_stream(&io->out_fd, &io->out);
    return r < 0 ? r : drain_stream(&io->err_fd, &io->err);
}

int proc_run(const struct proc_spec *spec, struct proc_io *io, deadline_t deadline)
{
    AUTO_PROC proc = { 0 };
    int r = proc_start_io(spec, io, &proc);
    return r < 0 ? r : proc_collect(&proc, io, deadline);
}

void proc_quote_stderr(struct span said, struct rts_err *err)
{
    enum { SHOWN_BYTES = 500 };
    AUTO_BUF escaped = { 0 };
    said = text_trim(said);
    text_escape(&escaped, span_from(said, said.len - MIN(said.len, SHOWN_BYTES)));
    size_t start = escaped.len - MIN(escaped.len, SHOWN_BYTES);
    while ((buf_str(&escaped)[start] & 0xC0) == 0x80) /* not in the middle of a character */
        start++;
    AUTO_FREE char *message = xstrdup(err->message);
    if (said.len > 0)
        error_record(err, err->code, "%s; its stderr ended with: %s", message,
                     escaped.data + start);
}
