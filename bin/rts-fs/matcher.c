/* Distrusts the pattern and the text. The caller bounds the time. */
#include "matcher.h"

#include "bounds.h"
#include "page.h"
#include "shape.h"

#include "base/text.h"

int matcher_for_regex(struct span pattern, bool ignore_case, struct matcher *ret,
                      struct rts_err *err)
{
    if (regex_compile(pattern, ignore_case, &ret->line, err) < 0)
        return rts_fail_because(err, RTS_BAD_REQUEST, "invalid_pattern", "the pattern %s",
                                err->message);
    AUTO_SHAPE shape = { 0 };
    shape_of(pattern, &shape);
    if (shape.nested_repetition)
        return rts_fail_because(err, RTS_BAD_REQUEST, "nested_repetition",
                                "the pattern has nested repetition, like (a+)+, which can take "
                                "exponential time; repeat the group or its inside, not both");
    struct rts_err unused; /* without clues, a search is only slower */
    if (shape.clues.len > 0)
        IGNORE(regex_compile_fixed(buf_span(&shape.clues), ignore_case, &ret->clues, &unused));
    return 0;
}

int matcher_for_text(struct span text, struct matcher *ret, struct rts_err *err)
{
    if (memchr(text.data, '\n', text.len))
        return rts_fail_because(err, RTS_BAD_REQUEST, "invalid_pattern",
                                "the text to find must be one line");
    AUTO_BUF pattern = { 0 };
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] == ' ') /* text pasted from a web page has no-break spaces */
            buf_add_str(&pattern, "(?: |\u00A0)");
        else
            regex_quote(&pattern, (struct span){ text.data + i, 1 });
    return regex_compile_fixed(buf_span(&pattern), true, &ret->clues, err);
}

void matcher_free(struct matcher *matcher)
{
    regex_free(&matcher->clues);
    regex_free(&matcher->line);
}

static struct span tested_part(struct span line)
{
    if (line.len <= FS_GREP_LINE_CHARS)
        return line;
    size_t end = 0;
    for (size_t chars = 0; chars < FS_GREP_LINE_CHARS && end < line.len; chars++) {
        uint32_t c;
        end += text_decode(span_from(line, end), &c) ?: 1;
    }
    return (struct span){ line.data, end };
}

int matcher_next(const struct matcher *matcher, struct match *match)
{
    int r = 0;
    while (r == 0 && match->rest.len > 0) {
        size_t skip = 0;
        r = matcher->clues.code ? regex_find(&matcher->clues, match->rest, &skip) : 1;
        if (r <= 0)
            return r;
        const char *clue = match->rest.data + skip;
        do {
            match->line = take_line(&match->rest);
            match->number++;
        } while (match->rest.len > 0 && match->rest.data <= clue);
        match->column = (size_t)(clue - match->line.data);
        if (matcher->line.code)
            r = regex_find(&matcher->line, tested_part(match->line), &match->column);
    }
    return r;
}
