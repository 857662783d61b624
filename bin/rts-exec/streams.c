/*
 * Gives a distrusted command our streams. A descriptor can do more than read or write: through
 * /proc/self/fd a file can be opened again for writing, a folder leads to all the host's files, and
 * a TCP socket can be connected anew in the host's network. So the command gets a descriptor of
 * ours only if it is of a harmless kind. Otherwise it gets a pipe, and we copy.
 */
#include "streams.h"

#include "base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

static bool is_connected_unix_stream(int fd)
{
    struct sockaddr_storage peer = { 0 };
    int type = 0;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof peer }) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) == 0 &&
           peer.ss_family == AF_UNIX && type == SOCK_STREAM;
}

/*
 * A pipe on stdin is not harmless: the command could open it again for writing, and a shell may be
 * reading its next command from there. Another account's pipe is harmless, but the command could
 * not open it as /dev/stdout.
 */
static bool can_hand_over(int fd, const struct stat *st)
{
    struct statfs system;
    if (S_ISFIFO(st->st_mode))
        return fd != STDIN_FILENO && st->st_uid == geteuid() && fstatfs(fd, &system) == 0 &&
               system.f_type == PIPEFS_MAGIC;
    return S_ISCHR(st->st_mode) ? st->st_rdev == makedev(1, 3) /* /dev/null */
                                : is_connected_unix_stream(fd);
}

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void copy_start(struct copy *copy, int from, int to)
{
    struct stat st;
    copy->from = duplicate(from);
    copy->to = duplicate(to);
    /* We cannot make the caller's descriptors non-blocking, because other programs share them. */
    copy->to_blocks =
        !(fcntl(to, F_GETFL) & O_NONBLOCK) && (fstat(to, &st) < 0 || !S_ISREG(st.st_mode));
}

void copy_end(struct copy *copy)
{
    fd_close(&copy->from);
    fd_close(&copy->to);
}

static int open_pipe(struct streams *streams, int fd, const struct stat *st)
{
    AUTO_CLOSE_PAIR int ends[2] = { -1, -1 };
    bool is_input = fd == STDIN_FILENO;
    int r = pipe2(ends, O_CLOEXEC) < 0 ? -errno : io_set_nonblocking(ends[is_input]);
    if (r < 0)
        return r;
    copy_start(&streams->copies[fd], is_input ? fd : ends[0], is_input ? ends[1] : fd);
    streams->given[fd] = fd_take(&ends[!is_input]);
    if (!is_input)
        return 0;
    streams->unread_pipe = duplicate(streams->given[fd]);
    streams->input = S_ISFIFO(st->st_mode)  ? INPUT_PIPE
                     : S_ISREG(st->st_mode) ? INPUT_FILE
                                            : INPUT_OTHER;
    /* A pipe of the smallest size is writable only when it is empty, which lend_input relies on. */
    return streams->input == INPUT_PIPE && fcntl(ends[1], F_SETPIPE_SZ, 1) < 0 ? -errno : 0;
}

int streams_open(struct streams *ret)
{
    struct stat st[3];
    ret->unread_pipe = ret->given[0] = ret->given[1] = ret->given[2] = -1;
    for (size_t i = 0; i < STREAMS_COPIES; i++)
        ret->copies[i].from = ret->copies[i].to = -1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int r = fstat(fd, &st[fd]) < 0 ? -errno : 0;
        if (r < 0)
            return r;
        if (isatty(fd)) /* init puts its own terminal here */
            ret->given[fd] = open("/dev/null", O_RDONLY | O_CLOEXEC);
        else if (can_hand_over(fd, &st[fd]))
            ret->given[fd] = duplicate(fd);
        else if (fd == STDERR_FILENO && st[1].st_dev == st[2].st_dev &&
                 st[1].st_ino == st[2].st_ino)
            ret->given[fd] = duplicate(ret->given[STDOUT_FILENO]); /* 2>&1 keeps its order */
        else
            r = open_pipe(ret, fd, &st[fd]);
        if (r < 0 || ret->given[fd] < 0)
            return r ?: -errno;
    }
    return 0;
}

/* Our stdout goes too, so that the caller notices when the command closes its own. */
void streams_let_go(struct streams *streams)
{
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(null, STDOUT_FILENO);
    for (size_t i = 0; i < ARRAY_LEN(streams->given); i++)
        fd_close(&streams->given[i]);
}

static bool is_pending(const struct copy *copy)
{
    return copy->start < copy->end;
}

void streams_interest(const struct streams *streams, struct pollfd fds[STREAMS_COPIES])
{
    for (size_t i = 0; i < STREAMS_COPIES; i++) {
        const struct copy *copy = &streams->copies[i];
        bool writes = is_pending(copy) || (i == FROM_STDIN && streams->awaits_room);
        bool is_held = streams->given[STDIN_FILENO] >= 0; /* the command has not started */
        fds[i] = (struct pollfd){ is_held  ? -1
                                  : writes ? copy->to
                                           : copy->from,
                                  writes ? POLLOUT : POLLIN, 0 };
    }
}

/*
 * Takes one step, and returns whether bytes moved. A copy that ends closes both descriptors, which
 * gives a reader its end of file and a writer its SIGPIPE.
 */
static bool copy_step(struct copy *copy)
{
    bool writes = is_pending(copy);
    size_t most = MIN(copy->end - copy->start, copy->to_blocks ? PIPE_BUF : SIZE_MAX);
    ssize_t n = writes ? write(copy->to, copy->bytes + copy->start, most)
                       : read(copy->from, copy->bytes, sizeof copy->bytes);
    if (n > 0) {
        copy->start = writes ? copy->start + (size_t)n : 0;
        copy->end = writes ? copy->end : (size_t)n;
    } else if (n == 0 || (errno != EAGAIN && errno != EINTR)) {
        copy->failure = n < 0 && errno != EPIPE && errno != ECONNRESET ? -errno : 0;
        copy_end(copy);
    }
    return n > 0;
}

/* Moves `count` bytes from the pipe on our stdin to our stdout, which is /dev/null by now. */
static void consume_input(size_t count)
{
    if (count > 0)
        splice(STDIN_FILENO, NULL, STDOUT_FILENO, NULL, count, SPLICE_F_NONBLOCK);
}

/*
 * Shows the command the next bytes of our stdin, and takes them from there only when it has read
 * them. Otherwise `ls | while read name; do rts-exec ...; done` would lose its names.
 */
static void lend_input(struct streams *streams)
{
    struct copy *copy = &streams->copies[FROM_STDIN];
    consume_input(streams->lent);
    ssize_t n = tee(copy->from, copy->to, sizeof copy->bytes, SPLICE_F_NONBLOCK);
    streams->lent = n > 0 ? (size_t)n : 0;
    /* If nothing moved although one pipe was ready, then the other was not. */
    streams->awaits_room = n > 0 || !streams->awaits_room;
    if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
        copy_end(copy);
}

void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_COPIES])
{
    for (size_t i = 0; i < STREAMS_COPIES; i++)
        if (fds[i].revents && i == FROM_STDIN && streams->input == INPUT_PIPE)
            lend_input(streams);
        else if (fds[i].revents)
            copy_step(&streams->copies[i]);
}

static void return_input(struct streams *streams)
{
    const struct copy *copy = &streams->copies[FROM_STDIN];
    int unread = 0;
    if (streams->input == INPUT_OTHER || ioctl(streams->unread_pipe, FIONREAD, &unread) < 0)
        return;
    if (streams->input == INPUT_PIPE)
        consume_input(streams->lent - MIN(streams->lent, (size_t)unread));
    else
        lseek(STDIN_FILENO, -(off_t)(copy->end - copy->start) - unread, SEEK_CUR);
}

static void drain(struct copy *copy)
{
    while (copy->from >= 0) {
        bool writes = is_pending(copy);
        if (writes && wait_fd(copy->to, POLLOUT, NO_DEADLINE) < 0)
            return;
        if (!copy_step(copy) && !writes)
            return;
    }
}

void streams_drain(struct streams *streams)
{
    drain(&streams->copies[TO_STDOUT]);
    drain(&streams->copies[TO_STDERR]);
    drain(&streams->copies[TO_SCREEN]);
}

int streams_finish(struct streams *streams, struct rts_err *err)
{
    static const char *const actions[] = { "read stdin", "write to stdout", "write to stderr" };
    return_input(streams);
    streams_drain(streams);
    for (size_t i = 0; i < ARRAY_LEN(actions); i++)
        if (streams->copies[i].failure < 0)
            return rts_fail_errno(err, streams->copies[i].failure, RTS_SYSTEM, "cannot %s",
                                  actions[i]);
    return 0;
}

void streams_close(struct streams *streams)
{
    for (size_t i = 0; i < STREAMS_COPIES; i++)
        copy_end(&streams->copies[i]);
    for (size_t i = 0; i < ARRAY_LEN(streams->given); i++)
        fd_close(&streams->given[i]);
    fd_close(&streams->unread_pipe);
}
