/* One run of rts-fs, rts-exec or rts-safefetch, which the caller can wait for among others. */
#pragma once

#include "proc/proc.h"
#include "json/json.h"

/* Starts as { 0 }. */
struct child {
    const char *program;
    struct proc proc; /* its exit_socket becomes readable when the program has ended */
    int out, log;     /* files in memory that take its stdout and stderr */
};

/* Starts one of our programs with `input`, which may be absent, on its stdin. */
MUST_CHECK int child_start(const char *program, const struct strv *options, jv input,
                           struct child *ret, struct rts_err *err);

/* Waits for the program, appends its stdout to `printed`, and frees the child. */
MUST_CHECK int child_collect(struct child *child, deadline_t deadline, struct buf *printed,
                             struct rts_err *err);

/* The same, but gives the program's result without "ok", or fails as the program did. */
MUST_CHECK int child_finish(struct child *child, deadline_t deadline, jv *ret, struct rts_err *err);

/* Stops the program and returns when it is gone. Harmless if there is none. */
void child_end(struct child *child);
#define AUTO_CHILD CLEANUP(child_end) struct child
