/* What a driver supplies; private to this folder. */
#pragma once

#include "sandbox/sandbox.h"

struct sandbox_driver {
    /* Starts sandbox->proc, and sets `limited_by` and `state`. */
    int (*start)(struct sandbox *sandbox, struct rts_err *err);

    /*
     * Called once the program has `exited` or has been killed. Fails if the sandbox never ran, a
     * limit stopped it, or it could not be removed.
     */
    int (*finish)(struct sandbox *sandbox, bool exited, struct rts_err *err);

    /* Frees `state`, after any start, and when sandbox->proc has ended. */
    void (*release)(struct sandbox *sandbox);
};

extern const struct sandbox_driver bwrap_driver;

/* Fails as resource_limit. `limit` is "memory", "pids" or "cpu". */
int sandbox_fail_limit(const struct sandbox *sandbox, const char *limit, struct rts_err *err);

/* Appends bwrap's options for the spec's namespaces, files and environment: bwrap_args.c */
MUST_CHECK int bwrap_describe(const struct sandbox_spec *spec, struct strv *args,
                              struct rts_err *err);
