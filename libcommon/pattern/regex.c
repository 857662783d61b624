/* PCRE2, with its JIT where the machine allows one. Distrusts the pattern and the text. */
#include "pattern/regex.h"

#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <sys/param.h>

/* \uXXXX, [^], unset back references, and a $ that does not match before a final newline. */
#define AS_JAVASCRIPT \
    (PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_DOLLAR_ENDONLY)

enum { SHORT_TEXT_BYTES = 512 };

/* JavaScript takes the hyphen of [\w-.] for itself, where PCRE2 sees a bad range. */
static void quote_hyphens(struct buf *out, struct span pattern)
{
    for (size_t i = 0; i < pattern.len; i++) {
        buf_add_char(out, pattern.data[i]);
        if (pattern.data[i] != '\\' || i + 2 >= pattern.len)
            continue;
        char escaped = pattern.data[++i];
        buf_add_char(out, escaped);
        if (escaped && strchr("dDsSwW", escaped) && pattern.data[i + 1] == '-')
            buf_add_char(out, '\\');
    }
}

static int compile(struct span pattern, uint32_t options, struct regex *ret, struct rts_err *err)
{
    options |= AS_JAVASCRIPT | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.len, options, &problem, &offset, NULL);
    if (!code && problem == PCRE2_ERROR_CLASS_INVALID_RANGE) {
        AUTO_BUF quoted = { 0 };
        quote_hyphens(&quoted, pattern);
        code = pcre2_compile((PCRE2_SPTR)quoted.data, quoted.len, options, &problem, &offset, NULL);
    }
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

/* Not PCRE2_MATCH_INVALID_UTF: with it, the JIT of 10.42 takes \S, \D and \W for ASCII only. */
int regex_compile(struct span pattern, bool ignore_case, struct regex *ret, struct rts_err *err)
{
    return compile(pattern, ignore_case ? PCRE2_CASELESS : 0, ret, err);
}

int regex_compile_fixed(struct span pattern, bool ignore_case, struct regex *ret,
                        struct rts_err *err)
{
    return compile(pattern, PCRE2_MATCH_INVALID_UTF | (ignore_case ? PCRE2_CASELESS : 0), ret, err);
}

void regex_quote(struct buf *pattern, struct span text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (ispunct((unsigned char)text.data[i]))
            buf_add_char(pattern, '\\');
        buf_add_char(pattern, text.data[i]);
    }
}

static bool is_ascii(struct span text)
{
    uint64_t bits = 0, word;
    size_t i = 0;
    for (; i + sizeof word <= text.len; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        bits |= word;
    }
    for (; i < text.len; i++)
        bits |= (unsigned char)text.data[i];
    return !(bits & 0x8080808080808080);
}

static int match(const struct regex *regex, struct span text)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)text.data;
    int r = PCRE2_ERROR_JIT_BADOPTION;
    /* On a short text, the checks that pcre2_match makes first cost more than the match. */
    if (text.len <= SHORT_TEXT_BYTES && is_ascii(text))
        r = pcre2_jit_match(regex->code, subject, text.len, 0, 0, regex->data, regex->limits);
    if (r == PCRE2_ERROR_JIT_BADOPTION)
        r = pcre2_match(regex->code, subject, text.len, 0, 0, regex->data, regex->limits);
    if (r == PCRE2_ERROR_JIT_STACKLIMIT)
        r = pcre2_match(regex->code, subject, text.len, 0, PCRE2_NO_JIT, regex->data,
                        regex->limits);
    return r;
}

int regex_find(const struct regex *regex, struct span text, size_t *ret)
{
    int r = match(regex, text);
    if (r <= PCRE2_ERROR_UTF8_ERR1 && r >= PCRE2_ERROR_UTF8_ERR21) {
        AUTO_BUF repaired = { 0 };
        text_repair(&repaired, text);
        r = match(regex, buf_span(&repaired));
    }
    if (r < 0)
        return r == PCRE2_ERROR_NOMATCH ? 0 : -E2BIG;
    *ret = MIN(*pcre2_get_ovector_pointer(regex->data), text.len);
    return 1;
}

int regex_test(const struct regex *regex, struct span text)
{
    size_t start;
    return regex_find(regex, text, &start);
}

void regex_free(struct regex *regex)
{
    pcre2_match_context_free(regex->limits);
    pcre2_match_data_free(regex->data);
    pcre2_code_free(regex->code);
    *regex = (struct regex){ 0 };
}
