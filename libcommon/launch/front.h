/* Starting a front, and getting the worker's result from it. */
#pragma once

#include "front/output.h"
#include "proc/confined.h"

/* Starts as { 0 }. */
struct front {
    struct confined process;
    int worker_stdout; /* for the worker's proc_io */
};

/*
 * `format` is one of those in front/output.h, or NULL if the worker's stdout is not read. Without a
 * broker, `listener` and `link` are -1. With a format, our waits are cancelled if the front dies or
 * the worker prints too much. `server` may be NULL.
 */
MUST_CHECK int front_start(const char *format, const struct confined *server, int listener,
                           int link, struct front *ret, struct rts_err *err);

/*
 * Starts a process that only forks fronts, unless it runs. If that fails, front_start does without.
 */
void front_keep_server(const char *format, struct confined *server);

/* Whether a front with OUTPUT_EARLY has the result. That also cancels our waits. */
bool front_has_early_result(const struct front *front);

/*
 * Call this once the worker has ended with `r`. Gives what worker_output_rebuild made, and returns
 * `r`, unless the front has a better reason for a failure.
 */
MUST_CHECK int front_collect(struct front *front, int r, jv *ret, struct rts_err *err);

/*
 * Ends the front, and adds to the failure in `err` how it died or which system call it was refused.
 */
int front_explain(struct front *front, struct rts_err *err);

void front_release(struct front *front);
#define AUTO_FRONT CLEANUP(front_release) struct front
