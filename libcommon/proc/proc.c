/* Starting and ending children. A child inherits nothing that its spec does not name. */
#include "proc/proc.h"

#include "proc/keeper.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int proc_arrange_fds(const int *fds, size_t count)
{
    /*
     * Every descriptor is first moved out of the way, since one's target may be another's source.
     */
    int moved[PROC_MAX_FDS + 1], first_free = (int)count;
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (size_t i = 0; i < count; i++)
        if ((moved[i] = fcntl(fds[i] < 0 ? null : fds[i], F_DUPFD, first_free)) < 0)
            return -errno;
    fd_take(&null);
    for (size_t i = 0; i < count; i++)
        if (dup2(moved[i], (int)i) < 0)
            return -errno;
    closefrom(first_free);
    return 0;
}

static bool is_executable(const char *path)
{
    struct stat st;
    return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

static const char *search_path(void)
{
    return getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
}

char *proc_find(const char *name)
{
    if (strchr(name, '/'))
        return is_executable(name) ? xstrdup(name) : NULL;
    for (const char *dir = search_path(); *dir;) {
        size_t length = strcspn(dir, ":");
        AUTO_FREE char *path = xasprintf("%.*s/%s", (int)length, dir, name);
        /* A relative entry would mean whatever directory we happen to be in. */
        if (*dir == '/' && is_executable(path))
            return str_take(&path);
        dir += length + (dir[length] == ':');
    }
    return NULL;
}

void proc_inherit_env(struct strv *env, const char *const *names)
{
    for (; *names; names++)
        if (getenv(*names))
            strv_addf(env, "%s=%s", *names, getenv(*names));
}

void proc_minimal_env(struct strv *env)
{
    strv_addf(env, "PATH=%s", search_path());
    proc_inherit_env(env, STR_LIST("HOME", "LANG", "LC_ALL", "TZ", "TMPDIR"));
}

static _Noreturn void report_and_exit(int report, int r)
{
    IGNORE(write(report, &r, sizeof r));
    _exit(127);
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_child(const struct proc_spec *spec, const char *path, int report)
{
    reset_signals();
    /*
     * In its own session the child has no terminal to inject input into, and a group that we can
     * kill.
     */
    if (setsid() < 0 || (spec->cwd && chdir(spec->cwd) < 0))
        report_and_exit(report, -errno);
    int r = spec->prepare ? spec->prepare(spec->context) : 0;
    if (r < 0)
        report_and_exit(report, r);

    int fds[PROC_MAX_FDS + 1] = { -1, -1, -1 };
    size_t count = spec->n_fds < 3 ? 3 : spec->n_fds;
    memcpy(fds, spec->fds, spec->n_fds * sizeof(int));
    fds[count] = report;
    r = proc_arrange_fds(fds, count + 1);
    if (r < 0)
        report_and_exit(report, r);

    static const char *const no_env[] = { NULL };
    report = (int)count;
    if (fcntl(report, F_SETFD, FD_CLOEXEC) == 0)
        execve(path, (char *const *)spec->argv, (char *const *)(spec->env ?: no_env));
    report_and_exit(report, -errno);
}

/*
 * The child only borrows our memory until its exec, which saves copying it. Returns as fork does.
 */
static pid_t start_child(const struct proc_spec *spec, const char *path, int report)
{
    /*
     * NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork): it writes only to its own
     * stack.
     */
    pid_t pid = vfork();
    if (pid == 0)
        become_child(spec, path, report);
    /* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

static _Noreturn void become_keeper(const struct proc_spec *spec, const char *path, int report,
                                    int exit_socket)
{
    int r = keeper_prepare();
    if (r < 0)
        report_and_exit(report, r);
    pid_t child = start_child(spec, path, report);
    if (child < 0)
        report_and_exit(report, -errno);
    keeper_run(spec, child, exit_socket);
}

int proc_start(const struct proc_spec *spec, struct proc *ret)
{
    const char *name = spec->argv[0];
    AUTO_FREE char *path = strchr(name, '/') ? xstrdup(name) : proc_find(name);
    if (!path)
        return -ENOENT;
    bool is_direct = spec->keep == PROC_KEEP_NAMESPACE && keeper_stands();
    bool kept = spec->keep != PROC_UNKEPT && !is_direct;
    AUTO_CLOSE_PAIR int report[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int exit_socket[2] = { -1, -1 };
    if (pipe2(report, O_CLOEXEC) < 0 ||
        (kept && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, exit_socket) < 0))
        return -errno;

    pid_t pid = kept ? fork() : start_child(spec, path, report[1]);
    if (pid < 0)
        return -errno;
    if (pid == 0) {
        fd_close(&exit_socket[0]);
        become_keeper(spec, path, report[1], exit_socket[1]);
    }

    struct proc proc = { .pid = pid,
                         .exit_socket = fd_take(&exit_socket[0]),
                         .is_direct = is_direct };
    int r = is_direct && (proc.exit_socket = (int)syscall(SYS_pidfd_open, pid, 0)) < 0 ? -errno : 0;
    fd_close(&report[1]);
    fd_close(&exit_socket[1]);
    if (r == 0 && TEMP_FAILURE_RETRY(read(report[0], &r, sizeof r)) == 0) {
        *ret = proc;
        return 0;
    }
    proc_end(&proc);
    return r < 0 ? r : -EIO;
}

int proc_fail_to_run(const char *program, int r, struct rts_err *err)
{
    if (r == -EACCES)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "uid %u may not run %s; install rts where that account can read it",
                        geteuid(), program);
    return rts_fail_errno(err, r, RTS_SYSTEM, "cannot run %s", program);
}

/* Leaves the child a zombie, so that its id still names its process group in proc_end. */
static int peek_at_status(pid_t child)
{
    siginfo_t info = { .si_status = SIGKILL };
    waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT);
    return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
}

int proc_wait(struct proc *proc, deadline_t deadline, int *ret)
{
    int r = wait_fd(proc->exit_socket, POLLIN, deadline);
    if (r < 0)
        return r;
    int status;
    if (proc->is_direct)
        *ret = peek_at_status(proc->pid);
    else /* a keeper that was itself killed has sent no status */
        *ret = read(proc->exit_socket, &status, sizeof status) == sizeof status ? status : SIGKILL;
    return 0;
}

void proc_dismiss(const struct proc *proc)
{
    if (proc->pid > 0 && proc->is_direct)
        kill(-proc->pid, SIGKILL);
    else if (proc->pid > 0 && proc->exit_socket >= 0)
        send(proc->exit_socket, "", 1, MSG_NOSIGNAL);
    else if (proc->pid > 0)
        kill(proc->pid, SIGKILL);
}

void proc_end(struct proc *proc)
{
    if (proc->pid <= 0)
        return;
    proc_dismiss(proc);
    TEMP_FAILURE_RETRY(waitpid(proc->pid, NULL, 0));
    while (proc->is_direct && TEMP_FAILURE_RETRY(waitpid(-proc->pid, NULL, 0)) > 0)
        continue;
    fd_close(&proc->exit_socket);
    proc->pid = 0;
}
