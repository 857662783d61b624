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

/* 1 or 0, or -E2BIG if the match took too many steps to tell. `text` may be any bytes. */
MUST_CHECK int regex_test(const struct regex *regex, struct span text);

void regex_free(struct regex *regex);
#define AUTO_REGEX CLEANUP(regex_free) struct regex
