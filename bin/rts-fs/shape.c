/*
 * One pass over a model's pattern, which is not a full parse. A repetition that it misses still
 * meets the time limit, and at any syntax that it does not know it gives no clues.
 */
#include "shape.h"

#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <sys/param.h>

struct scan {
    struct span rest;
    struct shape *shape;
    bool unsure;
};

/* A character, a class or a group. */
struct atom {
    enum { ATOM_OTHER, ATOM_CHARACTER, ATOM_ASCII_CLASS } kind;
    bool repeats; /* within it */
};

struct quantifier {
    long least;
    bool varies; /* it allows many different counts */
};

/* A piece of the pattern that has to match, with nothing in it that repeats at will. */
struct clue {
    struct buf text;
    long weight; /* a character says more than a class */
};
enum { CHARACTER_WEIGHT = 4, MAX_COUNT = 8 };

static void clue_free(struct clue *clue)
{
    buf_free(&clue->text);
}
#define AUTO_CLUE CLEANUP(clue_free) struct clue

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

static struct quantifier take_quantifier(struct scan *scan)
{
    struct quantifier found = { .least = !next_is(scan, "*?"), .varies = next_is(scan, "*+") };
    struct scan ahead = *scan;
    if (accept_any(&ahead, "{")) {
        long least = take_number(&ahead);
        long most = accept_any(&ahead, ",") ? take_number(&ahead) : least;
        if (least < 0 || !accept_any(&ahead, "}"))
            return found;
        found = (struct quantifier){ least, most < 0 || (most > least && most > 1) };
        *scan = ahead;
    }
    while (accept_any(scan, "*+?"))
        continue;
    return found;
}

/* After the backslash. */
static struct atom take_escape(struct scan *scan)
{
    if (accept_any(scan, "dw"))
        return (struct atom){ ATOM_ASCII_CLASS };
    if (accept_any(scan, "bBDsSWtnrf"))
        return (struct atom){ ATOM_OTHER };
    struct span quoted = take_character(scan);
    scan->unsure |= quoted.len != 1 || !ispunct((unsigned char)*quoted.data);
    return (struct atom){ ATOM_CHARACTER };
}

/* After the [. As in JavaScript, a ] ends it even if it comes first. */
static struct atom take_class(struct scan *scan)
{
    bool ascii = !next_is(scan, "^");
    while (scan->rest.len > 0 && !accept_any(scan, "]")) {
        scan->unsure |= next_is(scan, "[");
        if (accept_any(scan, "\\"))
            ascii &= take_escape(scan).kind != ATOM_OTHER;
        else
            ascii &= take_character(scan).len == 1;
    }
    return (struct atom){ ascii ? ATOM_ASCII_CLASS : ATOM_OTHER };
}

static bool take_branches(struct scan *scan, struct clue *ret);

/* After the (. Options, comments and verbs change what the rest of the pattern means. */
static struct atom take_group(struct scan *scan, struct clue *ret_inner)
{
    bool plain = !next_is(scan, "?") || span_starts(scan->rest, "?:");
    scan->unsure |= next_is(scan, "*") || (accept_any(scan, "?") && !accept_any(scan, ":=!<"));
    struct atom group = { ATOM_OTHER, take_branches(scan, ret_inner) };
    accept_any(scan, ")");
    if (!plain)
        ret_inner->weight = 0;
    return group;
}

static struct atom take_atom(struct scan *scan, struct clue *ret_inner)
{
    if (accept_any(scan, "("))
        return take_group(scan, ret_inner);
    if (accept_any(scan, "["))
        return take_class(scan);
    if (accept_any(scan, "\\"))
        return take_escape(scan);
    /* Not a quantifier to us, but versions of PCRE2 differ on {,2}. */
    scan->unsure |= next_is(scan, "{");
    /* U+FFFD also matches a bad byte, which a search for clues would pass over. */
    bool other = next_is(scan, ".^$") || span_starts(scan->rest, "\uFFFD");
    take_character(scan);
    return (struct atom){ other ? ATOM_OTHER : ATOM_CHARACTER };
}

static void extend(struct clue *clue, struct atom atom, struct span source, long count)
{
    for (long i = 0; atom.kind != ATOM_OTHER && i < MIN(count, MAX_COUNT); i++) {
        buf_add(&clue->text, source);
        clue->weight += atom.kind == ATOM_CHARACTER ? CHARACTER_WEIGHT : 1;
    }
}

static void keep_better(struct clue *best, const struct clue *other)
{
    if (other->weight <= best->weight)
        return;
    buf_resize(&best->text, 0);
    buf_add(&best->text, buf_span(&other->text));
    best->weight = other->weight;
}

/* Up to a | or a ). Says whether anything in it repeats, and finds its best clue. */
static bool take_branch(struct scan *scan, struct clue *best)
{
    AUTO_CLUE run = { 0 };
    bool repeats = false;
    while (scan->rest.len > 0 && !next_is(scan, "|)")) {
        struct span source = scan->rest;
        AUTO_CLUE inner = { 0 };
        struct atom atom = take_atom(scan, &inner);
        size_t after_atom = scan->rest.len;
        source.len -= after_atom;
        struct quantifier quantifier = take_quantifier(scan);
        scan->shape->nested_repetition |= quantifier.varies && atom.repeats;
        repeats |= quantifier.varies || atom.repeats;

        extend(&run, atom, source, quantifier.least);
        keep_better(best, atom.kind == ATOM_OTHER && quantifier.least > 0 ? &inner : &run);
        if (atom.kind == ATOM_OTHER || scan->rest.len != after_atom) {
            buf_resize(&run.text, 0);
            run.weight = 0;
        }
    }
    return repeats;
}

/* Up to a ). The clue is any branch's, and says as little as the weakest. */
static bool take_branches(struct scan *scan, struct clue *ret)
{
    bool repeats = false;
    ret->weight = LONG_MAX;
    do {
        AUTO_CLUE clue = { 0 };
        repeats |= take_branch(scan, &clue);
        buf_add_str(&ret->text, ret->text.len ? "|" : "");
        buf_add(&ret->text, buf_span(&clue.text));
        ret->weight = MIN(ret->weight, clue.weight);
    } while (accept_any(scan, "|"));
    return repeats;
}

void shape_of(struct span pattern, struct shape *ret)
{
    struct scan scan = { .rest = pattern, .shape = ret };
    AUTO_CLUE clue = { 0 };
    take_branches(&scan, &clue);
    if (!scan.unsure && scan.rest.len == 0 && clue.weight > 0)
        buf_move(&ret->clues, &clue.text);
}

void shape_free(struct shape *shape)
{
    buf_free(&shape->clues);
}
