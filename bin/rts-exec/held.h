/* Files that a running command has deleted and still holds, which no walk of a folder finds. */
#pragma once

#include "base/core.h"

#include <sys/types.h>

struct held {
    int64_t bytes; /* of those that it has open */
    bool hidden;   /* it may hold others, whose size cannot be seen */
};

/* Looks at all that descends from `init`, for files that were beneath `at` in its sandbox. */
struct held held_measure(pid_t init, const char *at);
