/* Any bytes as JSON. What is accepted is within its bounds, and reads back as it was written. */
#include "fuzz.h"

enum { MAX_DEPTH = 8, MAX_VALUES = 64 };

static size_t count_values(jv value, size_t depth)
{
    REQUIRE(json_kind(value) < JSON_ARRAY || depth < MAX_DEPTH);
    size_t count = 1;
    JSON_EACH(it, value)
        count += count_values(it.value, depth + 1);
    return count;
}

static void check_round_trip(jv value)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, value);
    REQUIRE(json_size(value) == text.len);
    REQUIRE(text_is_utf8(buf_span(&text)) && strlen(text.data) == text.len);
    REQUIRE(!strchr(text.data, '\n'));
    JV_AUTO again = json_parse_or_absent(buf_span(&text));
    REQUIRE(json_kind(again) == json_kind(value) && fuzz_same(again, value));
}

/* Every run of digits that is too long for a double was in the input, digit for digit. */
static void check_no_marker_shows(jv value, struct span input)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, value);
    bool rewritten = memchr(input.data, '\\', input.len);
    for (const char *at = text.data; *at && !rewritten; at++) {
        size_t run = strspn(at, ALPHABET_HEX);
        REQUIRE(run < 48 || span_find(input, (struct span){ at, run }));
    }
}

static void fuzz(struct span input)
{
    struct json_bounds bounds = { .max_values = MAX_VALUES, .max_depth = MAX_DEPTH };
    struct rts_err err = { 0 };
    JV_AUTO strict = jv_invalid();
    JV_AUTO repaired = jv_invalid();
    int r = json_parse(input, &bounds, &strict, &err);
    REQUIRE(r == 0 ? text_is_utf8(input) : json_kind(strict) == JSON_ABSENT);
    REQUIRE(!strstr(err.message, "s3cret")); /* an error never quotes the input */

    bounds.repair_utf8 = true;
    if (json_parse(input, &bounds, &repaired, &err) < 0) {
        REQUIRE(r < 0);
        return;
    }
    REQUIRE(r < 0 || fuzz_same(strict, repaired));
    REQUIRE(count_values(repaired, 0) <= MAX_VALUES);
    check_round_trip(repaired);
    check_no_marker_shows(repaired, input);
}
