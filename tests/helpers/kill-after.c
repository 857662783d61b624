/*
 * kill-after MICROSECONDS PATIENCE-MS COMMAND...: sends COMMAND SIGKILL after that long, unless it
 * has ended, and waits for all that it started. Exits 3 if any outlives our patience, and ends
 * them.
 */
#include "base/file.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

static void kill_children(void)
{
    AUTO_BUF children = { 0 };
    IGNORE(file_read("/proc/thread-self/children", MIB(1), NO_DEADLINE, &children));
    char *next = children.data;
    for (long pid; next && (pid = strtol(next, &next, 10)) > 0;)
        kill((pid_t)pid, SIGKILL);
}

int main(int argc, char **argv)
{
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    if (argc < 4 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return 2;
    pid_t child = fork();
    if (child == 0)
        execvp(argv[3], argv + 3);
    if (child <= 0)
        _exit(2);
    sigprocmask(SIG_BLOCK, &ended, NULL);

    long delay = strtol(argv[1], NULL, 10);
    sigtimedwait(&ended, NULL, &(struct timespec){ delay / 1000000, delay % 1000000 * 1000 });
    kill(child, SIGKILL);

    bool outlived = false;
    deadline_t deadline = deadline_in(strtol(argv[2], NULL, 10));
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped > 0)
            continue;
        outlived = deadline_left_ms(deadline) == 0;
        if (outlived)
            kill_children();
        sigtimedwait(&ended, NULL, &(struct timespec){ .tv_nsec = 50000000 });
    }
    return outlived ? 3 : 0;
}
