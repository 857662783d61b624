/* Placeholders for integers that a double would round. */
#include "json/long_integer.h"

enum { MARKER_BYTES = 32 };
static char marker[MARKER_BYTES + 1];

void long_integer_wrap(struct buf *out, struct span digits)
{
    if (!*marker)
        random_text(marker, MARKER_BYTES, ALPHABET_HEX);
    buf_printf(out, "\"%s%.*s\"", marker, (int)digits.len, digits.data);
}

struct span long_integer_digits(jv value)
{
    if (!*marker || jv_get_kind(value) != JV_KIND_STRING)
        return span_of("");
    return span_of(str_after(jv_string_value(value), marker));
}
