/*
 * The calls that every sandbox's filter refuses. Their arguments are such that the kernel itself
 * would only complain, and differently, so a finding is 1 if the call got as far as the kernel.
 */
#include "probe.h"

#include <linux/sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static const struct {
    const char *name;
    long call;
    unsigned long args[3];
} calls[] = {
    { "unshare", SYS_unshare, { CLONE_NEWUSER | 1 } },
    { "clone", SYS_clone, { CLONE_NEWUSER | CLONE_FS, CLONE_NEWUSER | CLONE_FS } },
    { "clone3", SYS_clone3 },
    { "setns", SYS_setns, { -1UL } },
    { "ptrace", SYS_ptrace, { PTRACE_PEEKDATA } },
    { "process_vm_readv", SYS_process_vm_readv },
    { "keyctl", SYS_keyctl, { -1UL } },
    { "add_key", SYS_add_key },
    { "request_key", SYS_request_key },
    { "bpf", SYS_bpf, { -1UL, 0, -1UL } },
    { "io_uring_setup", SYS_io_uring_setup },
    { "io_uring_enter", SYS_io_uring_enter, { -1UL } },
    { "tiocsti", SYS_ioctl, { -1UL, TIOCSTI } },
    /* The kernel ignores a request's upper half, so a filter must too. */
    { "tiocsti-high", SYS_ioctl, { -1UL, TIOCSTI | ~0xFFFFFFFFUL } },
    { "tioclinux", SYS_ioctl, { -1UL, TIOCLINUX } },
    { "vsock", SYS_socket, { AF_VSOCK, -1UL } },
};

void look_at_syscalls(char **args)
{
    (void)args;
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        const unsigned long *given = calls[i].args;
        long r = syscall(calls[i].call, given[0], given[1], given[2], 0L, 0L, 0L);
        report(calls[i].name, r >= 0 || (errno != EPERM && errno != ENOSYS));
    }
}
