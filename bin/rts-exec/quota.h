/* Keeping a command within the workspace's quota while it runs. */
#pragma once

#include "workspace.h"

#include "sandbox/disk.h"
#include "sandbox/sandbox.h"

/* Starts as { 0 }, which is no quota. */
struct quota {
    const struct workspace *workspace;
    struct disk_watch disk;
    enum disk_state state;
    bool delete_only; /* the workspace was over its quota when the command started */
    deadline_t next_look;

    /* Init connects to this socket, and the kernel then tells us its pid. */
    int listener;
    pid_t init;
    int init_fd;
};

/* Measures the workspace, and adds to `spec` the mount and init's flags that enforce `limit`. */
MUST_CHECK int quota_impose(struct quota *quota, struct room limit,
                            const struct workspace *workspace, struct sandbox_spec *spec,
                            struct rts_err *err);

/*
 * Call this once the command has ended. Returns a sentence for the model, or an absent value if the
 * quota played no part.
 */
jv quota_conclude(struct quota *quota);

void quota_release(struct quota *quota);
