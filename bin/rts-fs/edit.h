/* edit_file's rules, on text alone. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct edit {
    struct span old_text; /* not empty */
    struct span new_text;
    bool all;
};

/* Gives the number of replacements and the result; or 0, if the edit was applied already. */
MUST_CHECK int64_t edit_apply(const struct edit *edit, struct span content, struct buf *ret,
                              struct rts_err *err);
