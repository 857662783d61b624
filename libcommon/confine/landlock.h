/* Landlock's three system calls. Failures are a negative errno. Most callers want confine_files. */
#pragma once

#include "base/core.h"

#include <linux/landlock.h>

/* Spelled out, so that a build against old kernel headers still uses a new kernel in full. */
struct landlock_rights {
    uint64_t files, network, scopes;
};
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_TRUNCATE (1ULL << 14)
#define ACCESS_IOCTL_DEV (1ULL << 15)

/* Less than 1 if there is no Landlock. */
long landlock_version(void);

/* A ruleset that takes away these rights, except where it is told to allow them. */
MUST_CHECK int landlock_begin(struct landlock_rights taken);
MUST_CHECK int landlock_allow(int ruleset, int beneath, uint64_t files);
/* Sets no-new-privileges, and applies the ruleset to the calling thread. */
MUST_CHECK int landlock_enforce(int ruleset);
