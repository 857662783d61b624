/* PCRE2, with its JIT where the machine allows one. Distrusts the pattern and the text. */
#include "pattern/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* \uXXXX, [^], unset back references, and a $ that does not match before a final newline. */
#define AS_JAVASCRIPT \
    (PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY)

int regex_compile(struct span pattern, bool ignore_case, struct regex *ret, struct rts_err *err)
{
    uint32_t options = AS_JAVASCRIPT | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF |
                       PCRE2_NEVER_BACKSLASH_C | (ignore_case ? PCRE2_CASELESS : 0);
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.len, options, &problem, &offset, NULL);
    if (!code) {
        char why[128] = "";
        pcre2_get_error_message(problem, (PCRE2_UCHAR *)why, sizeof why);
        return rts_fail(err, RTS_BAD_REQUEST, "is not a valid regular expression: %s at offset %zu",
                        why, (size_t)offset);
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
    *ret =
        (struct regex){ code, pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL) };
    if (!ret->data || !ret->limits)
        out_of_memory();
    pcre2_set_match_limit(ret->limits, RTS_MAX_REGEX_STEPS);
    pcre2_set_heap_limit(ret->limits, RTS_MAX_REGEX_HEAP_BYTES / KIB(1));
    return 0;
}

static int match(const struct regex *regex, struct span text, uint32_t options)
{
    return pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.len, 0, options, regex->data,
                       regex->limits);
}

int regex_test(const struct regex *regex, struct span text)
{
    int r = match(regex, text, 0);
    if (r == PCRE2_ERROR_JIT_STACKLIMIT)
        r = match(regex, text, PCRE2_NO_JIT);
    return r >= 0 ? 1 : r == PCRE2_ERROR_NOMATCH ? 0 : -E2BIG;
}

void regex_free(struct regex *regex)
{
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->data);
    pcre2_code_free(regex->code);
    *regex = (struct regex){ 0 };
}
