/*
 * The keeper: a fork that outlives its owner just long enough to kill the child. Distrusts the
 * child, which may ignore signals, fork and leave its process group.
 *
 * PR_SET_PDEATHSIG, and so bwrap's --die-with-parent, misses a parent that dies before the child
 * has asked for the signal. The end of a socket cannot be missed. The keeper is in neither the
 * owner's session nor the child's, so a signal to either group leaves it standing.
 */
#include "proc/keeper.h"

#include "base/file.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

enum { EXIT_SOCKET_FD = 3 };

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

int keeper_prepare(void)
{
    cancel_forget();
    /* A service manager signals every process at once; the owner decides when the child ends. */
    sigset_t blocked = child_signal();
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGHUP);
    if (sigprocmask(SIG_BLOCK, &blocked, NULL) < 0 || setsid() < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return -errno;
    return 0;
}

/*
 * Leaves the child a zombie, so that its id still names its process group when we kill the group.
 * Orphans that we have adopted are reaped, since the child may be waiting for one to disappear.
 */
static bool has_exited(pid_t child)
{
    for (;;) {
        siginfo_t info = { 0 };
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == child)
            return true;
        if (info.si_pid == 0)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

/* Returns whether the child exited before the deadline and before `exit_socket` became readable. */
static bool await_exit(pid_t child, int signals, int exit_socket, deadline_t deadline)
{
    while (!has_exited(child)) {
        struct pollfd fds[] = { { signals, POLLIN, 0 }, { exit_socket, POLLIN, 0 } };
        if (wait_poll(fds, ARRAY_LEN(fds), deadline) < 0 || fds[1].revents)
            return false;
        struct signalfd_siginfo unread;
        IGNORE(read(signals, &unread, sizeof unread));
    }
    return true;
}

/*
 * As the subreaper we adopt the processes that left the group. Killing one gives us its children.
 */
static void kill_strays(void)
{
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped > 0)
            continue;
        AUTO_BUF children = { 0 };
        IGNORE(file_read("/proc/thread-self/children", MIB(1), NO_DEADLINE, &children));
        char *next = children.data;
        for (long pid; next && (pid = strtol(next, &next, 10)) > 0;)
            kill((pid_t)pid, SIGKILL);
        waitpid(-1, NULL, 0);
    }
}

void keeper_run(const struct proc_spec *spec, pid_t child, int exit_socket)
{
    /* If we kept the owner's locks or pipes, other processes would still wait after it had died. */
    sigset_t wanted = child_signal();
    int r = proc_arrange_fds((const int[]){ -1, -1, -1, exit_socket }, EXIT_SOCKET_FD + 1);
    int signals = r < 0 ? -1 : signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);

    if (signals >= 0 && !await_exit(child, signals, EXIT_SOCKET_FD, NO_DEADLINE) &&
        spec->grace_ms > 0) {
        kill(child, SIGTERM);
        await_exit(child, signals, -1, deadline_in(spec->grace_ms));
    }
    /* The order matters: until the child has called setsid(), it has no group and no children. */
    kill(child, SIGKILL);
    kill(-child, SIGKILL);

    int status = SIGKILL;
    waitpid(child, &status, 0);
    IGNORE(write(EXIT_SOCKET_FD, &status, sizeof status));
    while (waitpid(-child, NULL, 0) > 0)
        continue;
    if (spec->keep != PROC_KEEP_GROUP)
        kill_strays();

    /* proc_end sends a byte. Without one, the owner is dead and cannot clean up after itself. */
    char dismissed;
    if (spec->orphaned && read(EXIT_SOCKET_FD, &dismissed, 1) != 1)
        spec->orphaned(spec->context);
    _exit(0);
}

static bool stands;

int keeper_stand(void (*orphaned)(const void *context), const void *context)
{
    pid_t owner = prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ? -1 : fork();
    stands = owner == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    if (owner <= 0)
        return stands ? 0 : -errno;

    int status = 0;
    IGNORE(keeper_prepare() ?: proc_arrange_fds((const int[]){ -1, -1, -1 }, 3));
    if (waitpid(owner, &status, 0) < 0 || status != 0) {
        kill_strays();
        orphaned(context);
    }
    _exit(0);
}

bool keeper_stands(void)
{
    return stands;
}
