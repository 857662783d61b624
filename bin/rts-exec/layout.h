/* What a command's sandbox consists of. */
#pragma once

#include "run.h"

#include "sandbox/sandbox.h"

/* `spec` borrows from *config. Its argv is init's, to which more words may be added. */
MUST_CHECK int layout_sandbox(const struct job *job, jv *config, struct sandbox_spec *spec,
                              struct rts_err *err);
