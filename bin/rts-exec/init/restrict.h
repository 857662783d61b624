/* What a command gives up beyond what any sandbox does. Failures are a negative errno. */
#pragma once

#include "base/core.h"

/* No file grows beyond `bytes`, and none takes space but by being written. */
MUST_CHECK int restrict_file_size(int64_t bytes);

/* No file can be made or written, anywhere. What exists can be read, emptied and deleted. */
MUST_CHECK int restrict_to_deleting(void);

/* No file beneath /proc/PID can be read, where Landlock can see to that. Links there still work. */
MUST_CHECK int restrict_proc(void);
