/* Patterns for paths: * ? ** [abc] [!abc] {a,b}, and \ to quote. */
#pragma once

#include "pattern/regex.h"

/* Starts as { 0 }. */
struct glob {
    struct regex regex;
    struct buf prefix; /* what every match starts with */
    size_t max_depth;  /* in folders */
};

/* With `any_depth`, a pattern that has no / is for the last name of a path. */
MUST_CHECK int glob_compile(struct span pattern, bool any_depth, struct glob *ret,
                            struct rts_err *err);

void glob_free(struct glob *glob);
#define AUTO_GLOB CLEANUP(glob_free) struct glob

/* False if nothing beneath `folder`, which ends with /, can match. */
bool glob_reaches(const struct glob *glob, struct span folder);
