/* backup and restore. Each opens `file`, and only then loads the config, which gives up root. */
#pragma once

#include "../options.h"

MUST_CHECK int command_backup(const char *file, jv *reply, struct rts_err *err);
MUST_CHECK int command_restore(const char *file, jv *reply, struct rts_err *err);
