/* Child processes: started from an argv, given only the descriptors named, and always ended. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/wait.h"

#include <sys/types.h>
#include <sys/wait.h>

#define PROC_MAX_FDS 32

/*
 * A kept child runs in a session of its own under a keeper process, which kills it when asked,
 * and also when we die at any moment, SIGKILL included.
 */
enum proc_keep {
    PROC_KEEP_GROUP,     /* its process group ends with it */
    PROC_KEEP_ALL,       /* every descendant ends with it, even one that left the group */
    PROC_KEEP_NAMESPACE, /* the same, for a PID namespace whose init stays in that group */
    PROC_UNKEPT,         /* one of our programs, which watches a socket and ends by itself */
};

struct proc_spec {
    const char *const *argv; /* a bare argv[0] is looked up in our own PATH */
    const char *const *env;  /* NULL is empty */
    const char *cwd;
    /* The child's descriptor i is fds[i]; -1, and any of 0 to 2 that is left out, is /dev/null. */
    int fds[PROC_MAX_FDS];
    size_t n_fds;
    enum proc_keep keep;
    int grace_ms; /* if set, it gets SIGTERM and this long before SIGKILL */

    int (*prepare)(void *context);   /* before exec, in our memory: 0 or a negative errno */
    void (*orphaned)(void *context); /* in the keeper, if we died, once the child is gone */
    void *context;
};

/* Starts as { 0 }. */
struct proc {
    pid_t pid;       /* of the keeper, if there is one */
    int exit_socket; /* readable once a kept child has exited; -1 if unkept */
    bool is_direct;  /* under keeper_stand: `pid` is its own, and `exit_socket` a pidfd */
};

/* Returns 0 once the child has called exec successfully, and otherwise a negative errno. */
MUST_CHECK int proc_start(const struct proc_spec *spec, struct proc *ret);

/* Waits for a kept child's wait status. Call it at most once. */
MUST_CHECK int proc_wait(struct proc *proc, deadline_t deadline, int *ret);

/* Starts killing what is left, for a caller that has other work before proc_end. */
void proc_dismiss(const struct proc *proc);

/* Kills what is left and returns when it is gone. Harmless if nothing was started. */
void proc_end(struct proc *proc);
#define AUTO_PROC CLEANUP(proc_end) struct proc

/* Records why one of our own programs could not be started. */
int proc_fail_to_run(const char *program, int r, struct rts_err *err);

/* The executable that `name` means, or NULL. */
char *proc_find(const char *name);

/* A wait status as a shell gives it: 128 plus the number of a signal. */
static inline int proc_exit_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Appends PATH, HOME and the locale: what a command needs of our environment, and no key. */
void proc_minimal_env(struct strv *env);
/* Appends those of `names` that are set. */
void proc_inherit_env(struct strv *env, const char *const *names);

/* For a child that does not exec: makes fds[i] its descriptor i and closes every other. */
MUST_CHECK int proc_arrange_fds(const int *fds, size_t count);

/* Running a child to its end: run.c */

struct proc_stream {
    size_t max;      /* more than this fails with -EFBIG */
    bool truncate;   /* or else is read and dropped */
    struct buf data; /* what was read */
    /* Called after each read. It may consume `data`; a negative errno ends the run. */
    int (*on_data)(struct buf *data, void *context);
    void *context;
};

/* Which of our own descriptors the child shares. The others are `input`, `out` and `err`. */
enum proc_stdio {
    PROC_SHARE_NOTHING,
    PROC_SHARE_STDERR,
    PROC_SHARE_STDIN_STDOUT,
    PROC_SHARE_STDIO = PROC_SHARE_STDERR | PROC_SHARE_STDIN_STDOUT,
};

struct proc_io {
    enum proc_stdio stdio;
    struct span input;
    bool is_fed_later; /* the child waits on a pipe for its input, until proc_feed */
    int stdout_fd;     /* if set, this is the child's stdout, in place of `out` */
    struct proc_stream out, err;
    int status; /* the wait status, once it has exited */

    /* The pipes, between proc_start_io and proc_io_free. */
    bool open;
    int in_fd, out_fd, err_fd;
};

void proc_io_free(struct proc_io *io);
#define AUTO_PROC_IO CLEANUP(proc_io_free) struct proc_io

/* proc_start, with descriptors 0 to 2 supplied as `io` says. */
MUST_CHECK int proc_start_io(const struct proc_spec *spec, struct proc_io *io, struct proc *ret);

/* Gives a child that was started with `is_fed_later` its input, which it borrows. */
void proc_feed(struct proc_io *io, struct span input);

/* Reads a pipe that has polled readable, and closes it at its end. Returns the count or -errno. */
ssize_t proc_read_stream(int *fd, struct proc_stream *stream);

/* Collects output until the child exits: 0, -EFBIG, -ETIMEDOUT or -ECANCELED. */
MUST_CHECK int proc_collect(struct proc *proc, struct proc_io *io, deadline_t deadline);

/* Starts, collects and ends. */
MUST_CHECK int proc_run(const struct proc_spec *spec, struct proc_io *io, deadline_t deadline);

/*
 * Adds the end of a child's stderr to the failure in `err`. The text is hostile, so it is escaped.
 */
void proc_quote_stderr(struct span said, struct rts_err *err);
