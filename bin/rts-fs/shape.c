/*
 * One pass over a model's pattern, which is not a full parse. A repetition that it misses still
 * meets the time limit, and at any syntax that it does not know it gives no clues.
 */
#include "shape.h"

#include "base/text.h"
#include "pattern/regex.h"

#include <ctype.h>

struct scan {
    struct span rest;
    struct shape *shape;
    bool unsure;
};

/* A character, a class or a group. */
struct atom {
    struct span literal; /* empty unless it matches only this */
    bool repeats;        /* within it */
};

static bool next_is(const struct scan *scan, const char *any_of)
{
    return scan->rest.len > 0 && *scan->rest.data && strchr(any_of, *scan->rest.data);
}

static struct span take_character(struct scan *scan)
{
    uint32_t c;
    struct span taken = { scan->rest.data, text_decode(scan->rest, &c) ?: scan->rest.len > 0 };
    scan->rest = span_from(scan->rest, taken.len);
    return taken;
}

static bool accept_any(struct scan *scan, const char *any_of)
{
    return next_is(scan, any_of) && take_character(scan).len > 0;
}

/* -1 if there are no digits. A pattern that compiled has no count near the cap. */
static long take_number(struct scan *scan)
{
    long number = -1;
    while (next_is(scan, ALPHABET_DIGITS))
        number = (number < 0 ? 0 : number % 100000 * 10) + *take_character(scan).data - '0';
    return number;
}

/* Takes any quantifier, and says whether it lets the atom repeat a varying number of times. */
static bool take_quantifier(struct scan *scan)
{
    bool varies = accept_any(scan, "*+");
    struct scan ahead = *scan;
    if (!varies && accept_any(&ahead, "{")) {
        long least = take_number(&ahead);
        long most = accept_any(&ahead, ",") ? take_number(&ahead) : least;
        if (least < 0 || !accept_any(&ahead, "}"))
            return false;
        varies = most < 0 || (most > least && most > 1);
        *scan = ahead;
    }
    while (accept_any(scan, "?+"))
        continue;
    return varies;
}

/* After the backslash. */
static struct atom take_escape(struct scan *scan)
{
    if (accept_any(scan, "bBdDsSwWtnrf"))
        return (struct atom){ 0 };
    struct span quoted = take_character(scan);
    scan->unsure |= quoted.len != 1 || !ispunct((unsigned char)*quoted.data);
    return (struct atom){ quoted };
}

/* After the [. As in JavaScript, a ] ends it even if it comes first. */
static void take_class(struct scan *scan)
{
    while (scan->rest.len > 0 && !accept_any(scan, "]")) {
        scan->unsure |= next_is(scan, "[");
        if (accept_any(scan, "\\"))
            take_escape(scan);
        else
            take_character(scan);
    }
}

static bool take_branch(struct scan *scan, struct buf *longest);

/* After the (. Options, comments and verbs change what the rest of the pattern means. */
static struct atom take_group(struct scan *scan)
{
    struct atom group = { 0 };
    scan->unsure |= next_is(scan, "*") || (accept_any(scan, "?") && !accept_any(scan, ":=!<"));
    do {
        AUTO_BUF unused = { 0 };
        group.repeats |= take_branch(scan, &unused);
    } while (accept_any(scan, "|"));
    accept_any(scan, ")");
    return group;
}

static struct atom take_atom(struct scan *scan)
{
    if (accept_any(scan, "("))
        return take_group(scan);
    if (accept_any(scan, "\\"))
        return take_escape(scan);
    /* Not a quantifier to us, but versions of PCRE2 differ on {,2}. */
    scan->unsure |= next_is(scan, "{");
    if (accept_any(scan, "["))
        take_class(scan);
    else if (!accept_any(scan, ".^$"))
        return (struct atom){ take_character(scan) };
    return (struct atom){ 0 };
}

/* Up to a | or a ). Says whether anything in it repeats, and finds its longest fixed text. */
static bool take_branch(struct scan *scan, struct buf *longest)
{
    AUTO_BUF run = { 0 };
    bool repeats = false;
    while (scan->rest.len > 0 && !next_is(scan, "|)")) {
        struct atom atom = take_atom(scan);
        size_t before = scan->rest.len;
        bool varies = take_quantifier(scan);
        scan->shape->nested_repetition |= varies && atom.repeats;
        repeats |= varies || atom.repeats;

        /* U+FFFD also matches a bad byte, which a search for it would not find. */
        if (atom.literal.len == 0 || scan->rest.len != before ||
            span_eq(atom.literal, span_of("\uFFFD")))
            buf_resize(&run, 0);
        else
            buf_add(&run, atom.literal);
        if (run.len > longest->len) {
            buf_resize(longest, 0);
            buf_add(longest, buf_span(&run));
        }
    }
    return repeats;
}

void shape_of(struct span pattern, struct shape *ret)
{
    struct scan scan = { .rest = pattern, .shape = ret };
    do {
        AUTO_BUF clue = { 0 };
        take_branch(&scan, &clue);
        scan.unsure |= clue.len == 0 || next_is(&scan, ")");
        buf_add_str(&ret->clues, ret->clues.len ? "|" : "");
        regex_quote(&ret->clues, buf_span(&clue));
    } while (accept_any(&scan, "|)"));
    if (scan.unsure)
        buf_resize(&ret->clues, 0);
}

void shape_free(struct shape *shape)
{
    buf_free(&shape->clues);
}
