/* What a command gives up beyond what any sandbox does. Failures are a negative errno. */
#pragma once

#include "base/core.h"

/* No file grows beyond `bytes`, and none takes space but by being written. */
MUST_CHECK int restrict_file_size(int64_t bytes);

/* Nothing can be made, anywhere. What exists can be deleted. */
MUST_CHECK int restrict_new_files(void);

/* No file beneath /proc/PID can be read, where Landlock can see to that. Links there still work. */
MUST_CHECK int restrict_proc(void);
