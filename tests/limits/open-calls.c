/*
 * Prints each system call that the seccomp filters around it let through, without running any.
 * It adds a filter that hands every call to a second thread, and a refusal outranks that.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALLS = 512, LET_THROUGH = 4000 };
/* No call has these numbers, but for x86's probe trampolines, which bypass every filter. */
enum { GAP_START = 335, GAP_END = 424 };

static const struct {
    const char *name;
    long call, first, second, third;
} cases[] = {
    { "clone-user-namespace", SYS_clone, CLONE_NEWUSER },
    { "clone-network-namespace", SYS_clone, CLONE_NEWNET },
    { "personality-no-aslr", SYS_personality, 0x40000 },
    { "socket-unix", SYS_socket, AF_UNIX },
    { "socket-route", SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE },
    { "socket-audit", SYS_socket, AF_NETLINK, SOCK_RAW, NETLINK_AUDIT },
    { "socket-vsock", SYS_socket, AF_VSOCK },
    { "socket-alg", SYS_socket, AF_ALG },
    { "ioctl-tiocsti", SYS_ioctl, 0, TIOCSTI },
    { "ioctl-tiocsti-high", SYS_ioctl, 0, (long)(TIOCSTI | 1ULL << 32) },
    { "ioctl-tioclinux", SYS_ioctl, 0, TIOCLINUX },
    { "ioctl-fionread", SYS_ioctl, 0, FIONREAD },
    { "ptrace", SYS_ptrace },
    { "keyctl", SYS_keyctl },
    { "bpf", SYS_bpf },
    { "io_uring_setup", SYS_io_uring_setup },
    { "unshare", SYS_unshare, CLONE_NEWUSER },
    { "clone3", SYS_clone3 },
    { "memfd_create", SYS_memfd_create },
};
enum { CASES = sizeof cases / sizeof *cases };

static atomic_int listener = -1;
static atomic_bool done, open_calls[CALLS], open_cases[CASES];

static void *answer(void *unused)
{
    (void)unused;
    while (listener < 0)
        usleep(100);
    for (struct seccomp_notif call; !done;) {
        call = (struct seccomp_notif){ 0 };
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            _exit(1);
        struct seccomp_notif_resp response = { .id = call.id, .error = -LET_THROUGH };
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
    }
    for (int i = 0; i < CALLS; i++)
        if (open_calls[i])
            printf("%d\n", i);
    for (int i = 0; i < CASES; i++)
        if (open_cases[i])
            puts(cases[i].name);
    _exit(fflush(stdout) != 0);
}

static bool is_open(long call, long first, long second, long third)
{
    return syscall(call, first, second, third, 0L, 0L, 0L) < 0 && errno == LET_THROUGH;
}

int main(void)
{
    struct sock_filter hand_over = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    struct sock_fprog filter = { 1, &hand_over };
    pthread_t thread;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || pthread_create(&thread, NULL, answer, NULL))
        return 1;
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    if (listener < 0)
        return 1;

    for (int i = 0; i < CALLS; i++)
        open_calls[i] = (i < GAP_START || i >= GAP_END) && is_open(i, 0, 0, 0);
    for (int i = 0; i < CASES; i++)
        open_cases[i] = is_open(cases[i].call, cases[i].first, cases[i].second, cases[i].third);
    for (done = true;;)
        getpid();
}
