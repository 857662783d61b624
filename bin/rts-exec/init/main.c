/*
 * The first process of a command's sandbox. It starts the command, reaps orphans, passes on
 * signals, forwards connections to the proxy and opens files in /proc for the command. The command
 * cannot signal it, because it is process 1, or read its memory, because it is undumpable.
 */
#include "attach.h"
#include "contract.h"
#include "forward.h"
#include "proc_files.h"
#include "restrict.h"

#include "base/io.h"
#include "base/text.h"
#include "proc/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

struct command {
    const char *directory;
    const char *const *flags;
    char **words;
    bool is_attached;
    struct attachment attachment;
    pid_t pid;
};

static int failure_status = EXIT_CANNOT_RUN;

static void require(int r, const char *what)
{
    if (r >= 0)
        return;
    dprintf(STDERR_FILENO, "rts-exec: cannot %s: %s\n", what, strerror(-r));
    _exit(failure_status);
}

static int errno_of(long result)
{
    return result < 0 ? -errno : 0;
}

static _Noreturn void become_program(char **argv)
{
    execvp(*argv, argv);
    int cause = errno;
    AUTO_BUF name = { 0 };
    text_escape(&name, text_prefix(span_of(*argv), NAME_MAX));
    dprintf(STDERR_FILENO, "rts-exec: cannot run \"%s\": %s%s\n", buf_str(&name), strerror(cause),
            cause == ENOENT ? " (the sandbox has the system's programs; --mount adds others)" : "");
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static _Noreturn void become_command(const struct command *command)
{
    const char *const *flags = command->flags;
    if (command->is_attached)
        require(attach_enter(&command->attachment), "take the command's streams");
    require(errno_of(chdir(command->directory)), "enter the working directory");
    if (str_in(INIT_HIDE_PROC, flags))
        require(restrict_proc(), "hide /proc");
    if (str_in(INIT_DELETE_ONLY, flags))
        require(restrict_to_deleting(), "keep to the quota");
    for (; *flags; flags++) {
        const char *digits = str_after(*flags, INIT_FILE_BYTES);
        int64_t bytes;
        if (digits)
            require(text_to_int(digits, 0, INT64_MAX, &bytes) ?: restrict_file_size(bytes),
                    "keep to the quota");
    }
    require(errno_of(setenv("LANG", DEFAULT_LOCALE, false)), "set the locale");
    if (command->is_attached) {
        /* A shell corrects PWD by itself, but other programs believe it. */
        require(errno_of(setenv("PWD", command->directory, true)), "set PWD");
        become_program(command->words);
    }
    execl("/bin/sh", "sh", "-c", "--", *command->words, NULL);
    require(-errno, "run /bin/sh");
    _exit(EXIT_CANNOT_RUN);
}

/*
 * The command waits until we have made ourselves undumpable. We do that after the fork, since the
 * child would inherit it, and the quota suspects an undumpable process of hiding files.
 */
static void start_command(struct command *command)
{
    AUTO_CLOSE_PAIR int start_pipe[2] = { -1, -1 };
    command->pid = pipe2(start_pipe, O_CLOEXEC) < 0 ? -1 : fork();
    require(errno_of(command->pid), "start the command");
    if (command->pid == 0) {
        fd_close(&start_pipe[1]);
        require(read(start_pipe[0], &(char){ 0 }, 1) == 1 ? 0 : -EPIPE, "start the command");
        become_command(command);
    }
    if (command->is_attached)
        require(attach_adopt(&command->attachment, command->pid), "start the command's job");
    require(errno_of(prctl(PR_SET_DUMPABLE, 0)) ?: errno_of(write(start_pipe[1], "", 1)),
            "close the first process");
}

/* Reaps the children that have exited, and returns true on finding the command among them. */
static bool reap(const struct command *command, int *ret)
{
    int options = WNOHANG | (command->is_attached ? WUNTRACED : 0);
    for (pid_t pid; (pid = waitpid(-1, ret, options)) > 0;) {
        if (pid == command->pid && !WIFSTOPPED(*ret))
            return true;
        if (pid == command->pid)
            attach_report_stop(&command->attachment, WSTOPSIG(*ret));
    }
    return false;
}

/* When we exit, the kernel kills whatever else is in the sandbox. */
static int await_command(const struct command *command, int listener, int open_calls)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int signals = signalfd(-1, &children, SFD_NONBLOCK);
    require(errno_of(signals), "wait for the command");

    int status;
    for (bool ended = reap(command, &status); !ended;) {
        struct pollfd fds[FORWARD_OTHER_FDS] = { { signals, POLLIN, 0 },
                                                 { open_calls, POLLIN, 0 },
                                                 { command->attachment.control, POLLIN, 0 } };
        struct signalfd_siginfo unread;
        require(forward_poll(listener, fds), "forward to the proxy");
        if (fds[1].revents & POLLIN)
            proc_files_serve(open_calls);
        if (fds[2].revents)
            require(attach_serve(&command->attachment, command->pid), "hear from rts-exec");
        ended =
            fds[0].revents && read(signals, &unread, sizeof unread) > 0 && reap(command, &status);
    }
    return proc_exit_code(status);
}

int main(int argc, char **argv)
{
    int separator = 2;
    while (separator < argc && !str_eq(argv[separator], "--"))
        separator++;
    require(separator + 1 < argc ? 0 : -EINVAL, "run by itself");
    argv[separator] = NULL;
    const char *const *flags = (const char *const *)argv + 2;
    struct command command = { argv[1], flags, argv + separator + 1, str_in(INIT_ATTACH, flags),
                               .attachment.control = -1 };
    if (command.is_attached)
        failure_status = EXIT_OWN_FAILURE;

    if (str_in(INIT_ANNOUNCE, flags)) {
        AUTO_CLOSE int watcher = io_unix_connect(INIT_WATCH_SOCKET, 0);
        require(watcher, "keep to the quota");
    }
    int listener = -1;
    if (str_in(INIT_FORWARD, flags))
        require(listener = forward_listen(), "listen for the proxy");
    if (command.is_attached)
        require(attach_open(&command.attachment), "set up the command's streams");
    int open_calls = str_in(INIT_HIDE_PROC, flags) ? proc_files_intercept() : -1;

    start_command(&command);
    return await_command(&command, listener, open_calls);
}
