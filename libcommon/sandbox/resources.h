/* What a sandbox may use. */
#pragma once

#include "base/core.h"

struct sandbox_limits {
    int64_t memory_mb, pids;
    double cpus;
    bool require_cgroup; /* refuse to run under rlimits alone */
};
