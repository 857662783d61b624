/* Regular expressions in JavaScript's syntax. A program that uses them links libpcre2-8. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Starts as { 0 }. */
struct regex {
    struct pcre2_real_code_8 *code;
    struct pcre2_real_match_data_8 *data;
    struct pcre2_real_match_context_8 *limits;
};

/* Fails as bad_request, with what is wrong and where. */
MUST_CHECK int regex_compile(struct span pattern, bool ignore_case, struct regex *ret,
                             struct rts_err *err);

/*
 * The same for fixed strings and classes of ASCII, joined by |. Matching does not first check all
 * of the text for bad bytes, so a long one can be searched again and again.
 */
MUST_CHECK int regex_compile_fixed(struct span pattern, bool ignore_case, struct regex *ret,
                                   struct rts_err *err);

/* Appends a pattern that matches `text` itself. */
void regex_quote(struct buf *pattern, struct span text);

/* 1 or 0, or -E2BIG if the match took too many steps to tell. A bad byte reads as U+FFFD. */
MUST_CHECK int regex_test(const struct regex *regex, struct span text);

/* The same, and where the match starts: after bad bytes only roughly, unless `regex` is fixed. */
MUST_CHECK int regex_find(const struct regex *regex, struct span text, size_t *ret);

void regex_free(struct regex *regex);
#define AUTO_REGEX CLEANUP(regex_free) struct regex
