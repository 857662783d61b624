/* File locks that can be waited for with a deadline. */
#pragma once

#include "base/wait.h"

/* flock(LOCK_EX), held until `fd` is closed: 0, -ETIMEDOUT or -ECANCELED. */
MUST_CHECK int lock_wait(int fd, deadline_t deadline);
