/* What can be told of a regular expression from its text. */
#pragma once

#include "base/buf.h"

/* Starts as { 0 }. */
struct shape {
    bool nested_repetition; /* it repeats a group that repeats, like (a+)+ */
    struct buf clues;       /* for regex_compile_fixed: every match holds one. Empty if unsure */
};

/* `pattern` has compiled. */
void shape_of(struct span pattern, struct shape *ret);

void shape_free(struct shape *shape);
#define AUTO_SHAPE CLEANUP(shape_free) struct shape
