/* Running a model's pattern where it can be stopped at any instruction. */
#pragma once

#include "json/json.h"

/* Adds to `reply`, and keeps `progress` up to date. */
typedef int fenced_fn(void *context, volatile int64_t *progress, jv *reply, struct rts_err *err);

/*
 * Calls `work` in a child process, which ends if we are cancelled. If that computes for longer
 * than `budget_ms`, the result is 1, with the last of its progress.
 */
MUST_CHECK int fence_run(fenced_fn *work, void *context, int64_t budget_ms, int64_t *ret_progress,
                         jv *reply, struct rts_err *err);
