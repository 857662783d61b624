/*
 * /proc/PID/mountinfo names the host's paths. Landlock cannot hide that file alone, because it has
 * no rule for a process that does not exist yet, so it hides everything beneath /proc/PID. But
 * Node, ps and many others need the files beside it. Init is outside Landlock, so it opens those
 * files for the command, through seccomp's user notification.
 *
 * The command is distrusted, and can change its path after we have read it. That gains it nothing:
 * we open only our own copy of a path that we have checked, and every other call goes on to the
 * kernel, where Landlock decides.
 */
#include "proc_files.h"

#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* Older headers lack these, from Linux 5.19 and 6.6. */
#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif
/* musl calls open(2) on the architectures that have it. */
#ifndef SYS_open
#define SYS_open UINT32_MAX
#endif

#define READABLE_FILES \
    STR_LIST("stat", "statm", "status", "cmdline", "comm", "limits", "io", "maps", "smaps", \
             "smaps_rollup")

/* The filter ignores a call with any of these flags, so our own calls use O_NOFOLLOW. */
#define IGNORED_FLAGS (O_ACCMODE | O_DIRECTORY | O_PATH | O_NOFOLLOW)

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define INT_ARGUMENT(i) \
    (offsetof(struct seccomp_data, args[i]) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0))

int proc_files_intercept(void)
{
    struct sock_filter filter[] = {
        LOAD(offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_open, 0, 2), /* open: its flags come second */
        LOAD(INT_ARGUMENT(1)),
        BPF_STMT(BPF_JMP | BPF_JA, 2),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3), /* openat: they come third */
        LOAD(INT_ARGUMENT(2)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, IGNORED_FLAGS, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    int calls =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                     SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                     &(struct sock_fprog){ ARRAY_LEN(filter), filter });
    /* This only makes each answer quicker, by running us on the caller's CPU. */
    IGNORE(ioctl(calls, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP));
    return calls;
}

static int open_in_proc(int64_t pid, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", (int)pid, name);
    return open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
}

/* The kernel tells us which thread called, and "self" means that thread's process. */
static int64_t process_of(pid_t thread)
{
    AUTO_CLOSE int fd = open_in_proc(thread, "status");
    char status[512] = "";
    const char *line = read(fd, status, sizeof status - 1) > 0 ? strstr(status, "\nTgid:") : NULL;
    return line ? strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

const char *proc_files_parse(char *path, int64_t *ret_pid)
{
    if (!str_after(path, "/proc/"))
        return NULL;
    char *rest = path + strlen("/proc/");
    const char *owner = strsep(&rest, "/"), *task = rest ? str_after(rest, "task/") : NULL;
    const char *name = task ? str_after(task + strspn(task, ALPHABET_DIGITS), "/") : rest;
    *ret_pid = 0;
    bool is_readable = name && str_in(name, READABLE_FILES) &&
                       (str_eq(owner, "self") || text_to_int(owner, 2, INT_MAX, ret_pid) == 0);
    return is_readable ? rest : NULL;
}

void proc_files_serve(int calls)
{
    struct seccomp_notif call = { 0 };
    if (ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return; /* the caller has been interrupted or killed */
    const __u64 *arguments = call.data.args + (call.data.nr == SYS_openat);
    char path[64] = "";
    AUTO_CLOSE int memory = open_in_proc(call.pid, "mem");
    IGNORE(pread(memory, path, sizeof path - 1, (off_t)arguments[0]));

    int64_t pid;
    const char *name = proc_files_parse(path, &pid);
    AUTO_CLOSE int file = name ? open_in_proc(pid ?: process_of((pid_t)call.pid), name) : -1;
    struct seccomp_notif_addfd given = {
        .id = call.id,
        .flags = SECCOMP_ADDFD_FLAG_SEND,
        .srcfd = (__u32)file,
        .newfd_flags = arguments[1] & O_CLOEXEC,
    };
    struct seccomp_notif_resp go_on = { .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
    if (file < 0 || ioctl(calls, SECCOMP_IOCTL_NOTIF_ADDFD, &given) < 0)
        IGNORE(ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &go_on));
}
