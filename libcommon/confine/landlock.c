/* The C library has no wrappers for these. */
#include "confine/landlock.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

long landlock_version(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int landlock_begin(struct landlock_rights taken)
{
    long ruleset = syscall(SYS_landlock_create_ruleset, &taken, sizeof taken, 0);
    return ruleset < 0 ? -errno : (int)ruleset;
}

int landlock_allow(int ruleset, int beneath, uint64_t files)
{
    struct landlock_path_beneath_attr rule = { files, beneath };
    long r = syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    return r < 0 ? -errno : 0;
}

int landlock_enforce(int ruleset)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return -errno;
    return 0;
}
