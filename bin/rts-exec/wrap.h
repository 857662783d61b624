/* Running the command after "--" in the place of this process. */
#pragma once

#include "options.h"

/* Gives the command's exit status as a shell would. Fails only if rts-exec itself does. */
MUST_CHECK int wrap_command(const struct options *options, int *ret, struct rts_err *err);
