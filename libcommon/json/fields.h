/* Checks a JSON value against a table, so that no handler has to remember a rule. */
#pragma once

#include "json/json.h"

enum field_type {
    F_ANY,
    F_BOOL,
    F_INT,
    F_NUMBER,
    F_STRING, /* without NUL, so json_str gives it */
    F_TEXT,   /* any string; read it with json_text */
    F_ARRAY,
    F_OBJECT,
};

struct field {
    const char *name;
    enum field_type type;
    bool required; /* otherwise null counts as absent */
    bool open;     /* F_OBJECT: keys that are not in `fields` are dropped, not refused */

    /* The range of a number, a string's UTF-16 length, or a count of items. 0 is no maximum. */
    int64_t min, max;
    const char *const *choices; /* F_STRING */
    const struct field *fields; /* F_OBJECT: its keys, ending with { 0 }; NULL allows any */
    const struct field *item;   /* F_ARRAY, or F_OBJECT without `fields`: each of its values */

    const char *fallback; /* JSON text that stands in when the key is absent */

    /* A last check, which may also rewrite the value. The path is added to its message. */
    int (*refine)(jv *value, struct rts_err *err);
};

/*
 * Checks the object `value`, and gives a copy with fallbacks filled in and refinements applied.
 * Fails as bad_request, or too_large for a length, with the path of the value at fault. `ret` may
 * be where `value` is held.
 */
MUST_CHECK int fields_check(jv value, const struct field *fields, jv *ret, struct rts_err *err);

/* The same for a value of any type. Paths start with field->name, if it has one. */
MUST_CHECK int field_check(jv value, const struct field *field, jv *ret, struct rts_err *err);

/* For a refinement: fails as bad_request, with the message `otherwise`, unless `ok`. */
static inline int field_require(bool ok, const char *otherwise, struct rts_err *err)
{
    return ok ? 0 : rts_fail(err, RTS_BAD_REQUEST, "%s", otherwise);
}
