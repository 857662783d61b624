/* Finding the lines of a text that match. */
#pragma once

#include "pattern/regex.h"

/* Starts as { 0 }. */
struct matcher {
    struct regex clues; /* searched for in the whole text; a line without one cannot match */
    struct regex line;  /* tried on each line that is left. Either may be absent */
};

MUST_CHECK int matcher_for_regex(struct span pattern, bool ignore_case, struct matcher *ret,
                                 struct rts_err *err);
/* In any case. */
MUST_CHECK int matcher_for_text(struct span text, struct matcher *ret, struct rts_err *err);

void matcher_free(struct matcher *matcher);
#define AUTO_MATCHER CLEANUP(matcher_free) struct matcher

/* Starts as { .rest }, the whole text. */
struct match {
    struct span rest;
    struct span line;
    int64_t number;
    size_t column; /* in bytes */
};

/* Moves on to the next line that matches: 1, 0, or -E2BIG if one took too many steps. */
MUST_CHECK int matcher_next(const struct matcher *matcher, struct match *match);
