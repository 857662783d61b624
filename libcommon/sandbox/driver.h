/* What a driver supplies; private to this folder. */
#pragma once

#include "base/digest.h"
#include "sandbox/sandbox.h"

struct sandbox_driver {
    /* Starts sandbox->proc, and sets `limited_by` and `state`. */
    int (*start)(struct sandbox *sandbox, struct rts_err *err);

    /* Optional: called every few milliseconds while sandbox_finish waits. */
    void (*watch)(struct sandbox *sandbox);

    /* Optional: for a sandbox whose processes do not descend from sandbox->proc. */
    struct process_tree (*processes)(struct sandbox *sandbox);

    /*
     * Called once the program has `exited` or has been killed. Fails if the sandbox never ran, a
     * limit stopped it, or it could not be removed.
     */
    int (*finish)(struct sandbox *sandbox, bool exited, struct rts_err *err);

    /* Frees `state`, after any start. sandbox->proc may still be running, and is ended next. */
    void (*release)(struct sandbox *sandbox);
};

extern const struct sandbox_driver bwrap_driver, container_driver;

/* Returns the id that marks an installation's cgroups and containers as its own. */
static inline struct digest installation_id(const char *installation)
{
    struct digest id = digest_of(span_of(installation));
    id.hex[12] = '\0';
    return id;
}

/* Returns what limits the memory and CPU of a sandbox, for its `limited_by`. */
static inline const char *sandbox_limiter(const struct sandbox_limits *limits, bool by_cgroup)
{
    return by_cgroup ? "cgroup" : limits->no_rlimits ? "none" : "rlimit";
}

/* If we have died, each driver's keeper calls this last, to remove the spec's run_dir. */
void sandbox_orphaned(const struct sandbox_spec *spec);

/*
 * Converts a share of the CPU to seconds for RLIMIT_CPU: that share of the time until the deadline.
 */
int64_t sandbox_cpu_seconds(const struct sandbox_limits *limits, deadline_t deadline);

/* The mount at `target`, or NULL. */
const struct sandbox_mount *sandbox_spec_find_mount(const struct sandbox_spec *spec,
                                                    const char *target);

/* Fails as resource_limit. `limit` is "memory", "pids" or "cpu". */
int sandbox_fail_limit(const struct sandbox *sandbox, const char *limit, struct rts_err *err);

/* The files that bwrap copies into a sandbox's root. It must get fds[i] as `first` + i. */
struct bwrap_files {
    size_t first, count;
    int fds[PROC_MAX_FDS];
};

void bwrap_files_close(struct bwrap_files *files);

/* Appends bwrap's options for the spec's namespaces, files and environment: bwrap_args.c */
MUST_CHECK int bwrap_describe(const struct sandbox_spec *spec, struct strv *args,
                              struct bwrap_files *files, struct rts_err *err);
