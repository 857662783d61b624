/* Starts and ends a confined fork. Distrusts the child from the moment that it is made. */
#include "proc/confined.h"

#include "base/io.h"
#include "confine/confine.h"
#include "confine/refusals.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static int give_up_inheritance(int stderr_pipe, int peer, int link)
{
    cancel_forget();
    /* A service manager signals every process at once, but the parent decides when this ends. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    confine_wipe_environment();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return -errno;
    /* The parent's own stderr may be the operator's terminal, so the child does not keep it. */
    const int fds[] = { -1, -1, stderr_pipe, peer, link };
    return proc_arrange_fds(fds, ARRAY_LEN(fds)) ?: confine_files(NULL, 0);
}

int confined_fork(int peer, struct confined *child)
{
    AUTO_CLOSE_PAIR int link[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int said[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) < 0 ||
        pipe2(said, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid > 0) {
        *child = (struct confined){ child->name, pid, fd_take(&link[0]), fd_take(&said[0]) };
        return 1;
    }
    if (give_up_inheritance(said[1], peer, link[1]) < 0)
        _exit(RTS_EXIT_OPERATOR);
    /* Those descriptors are closed, and their numbers may be in use again. */
    link[0] = link[1] = said[0] = said[1] = -1;
    return 0;
}

/* Returns the new process, or a negative errno. */
static pid_t ask_for_fork(const struct confined *server, const struct proc_spec *spec)
{
    pid_t pid;
    int r = io_send_fds(server->link, span_of("f"), spec->fds + STDERR_FILENO,
                        spec->n_fds - STDERR_FILENO, 0);
    cancel_hold(); /* or nobody would know of the child */
    r = r ?: wait_fd(server->link, POLLIN, deadline_in(RTS_ANSWER_AT_END_MS));
    cancel_release();
    return r ?: read(server->link, &pid, sizeof pid) == sizeof pid ? pid : -EPIPE;
}

int confined_serve_forks(size_t count)
{
    int fds[IO_MAX_FDS] = { -1, -1 }, *given = fds + STDERR_FILENO;
    size_t n_given = CONFINED_PEER_FD + 1 + count - STDERR_FILENO;
    for (char word; wait_fd(CONFINED_PEER_FD, POLLIN, NO_DEADLINE) == 0 &&
                    io_receive_fds(CONFINED_PEER_FD, &word, 1, given, n_given) > 0;) {
        /* It is our parent's child, so that our parent learns how it ends. */
        pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (pid == 0)
            return proc_arrange_fds(fds, STDERR_FILENO + n_given);
        pid = pid < 0 ? -errno : pid;
        for (size_t i = 0; i < n_given; i++)
            fd_close(&given[i]);
        IGNORE(write(CONFINED_PEER_FD, &pid, sizeof pid));
    }
    _exit(RTS_EXIT_OK);
}

int confined_spawn(const char *const *argv, const struct confined *server, const int *fds,
                   size_t count, struct confined *child)
{
    AUTO_CLOSE_PAIR int link[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int said[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0 ||
        pipe2(said, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    AUTO_STRV env = { 0 };
    proc_inherit_env(&env, STR_LIST("LD_LIBRARY_PATH"));
    struct proc_spec spec = {
        .argv = argv,
        .env = strv_list(&env),
        .cwd = "/",
        .fds = { -1, -1, said[1], link[1] },
        .n_fds = CONFINED_PEER_FD + 1 + count,
        .keep = PROC_UNKEPT,
    };
    for (size_t i = 0; i < count; i++)
        spec.fds[CONFINED_PEER_FD + 1 + i] = fds[i];
    struct proc proc = { server && server->pid > 0 ? ask_for_fork(server, &spec) : 0 };
    int r = proc.pid == 0 ? proc_start(&spec, &proc) : MIN(proc.pid, 0);
    if (r == 0)
        *child = (struct confined){ child->name, proc.pid, fd_take(&link[0]), fd_take(&said[0]) };
    return r;
}

int confined_stop(struct confined *child, char **ret, struct rts_err *err)
{
    if (child->pid <= 0)
        return 0;
    int status = 0;
    /* If the child has already hung up, a SIGKILL came from another process and not from us. */
    bool had_ended = poll(&(struct pollfd){ .fd = child->link }, 1, 0) == 1;
    kill(child->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    child->pid = 0;

    AUTO_BUF said = { 0 };
    IGNORE(io_read_some(child->stderr_pipe, KIB(64), &said));
    fd_close(&child->stderr_pipe);
    fd_close(&child->link);
    if (status == 0 || (status == SIGKILL && !had_ended)) {
        if (ret)
            *ret = refusals_describe(child->name, buf_span(&said));
        return 0;
    }
    error_record(err, RTS_SYSTEM, "%s ended with status %d", child->name, proc_exit_code(status));
    return refusals_blame(child->name, buf_span(&said), err);
}

void confined_end(struct confined *child)
{
    struct rts_err ignored = { 0 };
    IGNORE(confined_stop(child, NULL, &ignored));
}
