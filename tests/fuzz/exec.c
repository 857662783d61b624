/*
 * A line with a command, and then its output. What --allow passes has no operator and no word that
 * leaves the workspace, and any output gives a result that fits and keeps both ends.
 */
#include "fuzz.h"

#include "../../bin/rts-exec/output.h"
#include "../../bin/rts-exec/rules.h"

#include <fnmatch.h>

enum { RESULT_BYTES = 1024 };

/* A second opinion, for a word with no quoting: the C library's own globbing. */
static void check_word(char *word)
{
    if (strpbrk(word, "\\'\""))
        return;
    REQUIRE(*word != '/' && *word != '~');
    for (char *segment; (segment = strsep(&word, "/"));)
        REQUIRE(fnmatch(segment, "..", FNM_PERIOD) != 0);
}

static void try_command(const char *arguments)
{
    static char *cat[] = { "cat", NULL }, *rm[] = { "rm", NULL };
    static const struct rules rules = {
        .deny.of[RULE_PREFIX] = { rm, 1 },
        .allow.of[RULE_CONFINED] = { cat, 1 },
    };
    AUTO_FREE char *command = xasprintf("cat%s", arguments);
    struct rts_err err = { 0 };
    bool waived = true;
    if (rules_judge(&rules, command, &waived, &err) < 0) {
        REQUIRE(err.code == RTS_REFUSED && *err.reason);
        return;
    }
    REQUIRE(!waived && !strpbrk(command, ";&|`$<>{}\n"));
    for (char *rest = command, *word; (word = strsep(&rest, " \t"));)
        check_word(word);
}

static void try_output(struct span bytes, size_t chars, size_t repeats)
{
    CLEANUP(output_free) struct output output = { 0 };
    output_init(&output, (struct output_limits){ (int64_t)chars, RESULT_BYTES });
    struct proc_stream *out = &output.io.out;
    buf_add(&output.io.err.data, bytes);
    for (size_t i = 0; i < repeats; i++) {
        buf_add(&out->data, bytes);
        REQUIRE(out->on_data(&out->data, out->context) == 0);
        REQUIRE(out->data.len <= 3 * output.out.end_bytes);
    }
    REQUIRE(out->data.len + output.out.dropped == repeats * bytes.len);

    JV_AUTO result = jv_object();
    output_add(&output, &result);
    REQUIRE(json_tool_result_size(result) <= RESULT_BYTES);
    struct span kept = json_get_text(result, "stderr");
    const char *marker = span_find(kept, span_of("\n[... "));
    REQUIRE(text_is_utf8(kept));
    if (text_is_utf8(bytes) && marker)
        REQUIRE(memcmp(kept.data, bytes.data, (size_t)(marker - kept.data)) == 0);
    else if (text_is_utf8(bytes))
        REQUIRE(span_eq(kept, bytes) && text_chars(kept) <= chars);
}

static void fuzz(struct span input)
{
    AUTO_FREE char *arguments = fuzz_line_str(&input);
    try_command(arguments);
    try_output(input, 1 + 7 * strlen(arguments), 1 + input.len % 97);
}
