/*
 * The input is five lines from a model (a path, a glob, a regex, old and new text), then a file.
 * The old text is also a question, and the file a page of the docs.
 */
#include "fuzz.h"

#include "../../bin/rts-fs/bounds.h"
#include "../../bin/rts-fs/content.h"
#include "../../bin/rts-fs/credential.h"
#include "../../bin/rts-fs/edit.h"
#include "../../bin/rts-fs/glob.h"
#include "../../bin/rts-fs/matcher.h"
#include "../../bin/rts-fs/page.h"
#include "../../bin/rts-fs/passage.h"
#include "../../bin/rts-fs/path.h"
#include "../../bin/rts-fs/words.h"

#include <sys/param.h>

/* Matching has no time limit here, so the text is kept short. */
enum { SHORT_BYTES = 200 };

static void check_path(struct span given, bool no_dots)
{
    struct rts_err err = { 0 };
    AUTO_BUF path = { 0 };
    if (path_normalize(given, no_dots, &path, &err) < 0) {
        REQUIRE(*err.reason);
        return;
    }
    REQUIRE(strlen(buf_str(&path)) == path.len && !strchr(buf_str(&path), '\\'));
    AUTO_FREE char *framed = xasprintf("/%s/", buf_str(&path));
    REQUIRE(path.len == 0 || !strstr(framed, "//"));
    REQUIRE(!strstr(framed, "/./") && !strstr(framed, "/../"));
    REQUIRE(!no_dots || !strstr(framed, "/."));
}

/* A walk must not pass by a folder that holds a match. */
static void check_glob(struct span pattern, struct span given)
{
    struct rts_err err = { 0 };
    AUTO_GLOB glob = { 0 };
    AUTO_BUF path = { 0 };
    text_escape(&path, given);
    if (glob_compile(pattern, given.len % 2, "/workspace", &glob, &err) < 0 ||
        regex_test(&glob.regex, buf_span(&path)) != 1)
        return;
    for (size_t i = 0; i < path.len; i++)
        REQUIRE(path.data[i] != '/' || glob_reaches(&glob, (struct span){ path.data, i + 1 }));
}

/* Searching for clues first must find the same lines as trying every one. */
static void check_matcher(struct span pattern, struct span text)
{
    struct rts_err err = { 0 };
    AUTO_MATCHER quick = { 0 };
    if (matcher_for_regex(pattern, text.len % 2, &quick, &err) < 0)
        return;
    struct matcher slow = { .line = quick.line, .has_accents = quick.has_accents };
    struct match a = { .rest = text }, b = { .rest = text };
    int r;
    while ((r = matcher_next(&slow, &b)) > 0)
        REQUIRE(matcher_next(&quick, &a) == 1 && a.number == b.number && span_eq(a.line, b.line));
    REQUIRE(r < 0 || matcher_next(&quick, &a) == 0);
}

static void check_edit(struct edit edit, struct span text)
{
    struct rts_err err = { 0 };
    AUTO_BUF edited = { 0 };
    if (edit.old_text.len == 0 || !text_is_utf8(edit.old_text) || !text_is_utf8(edit.new_text))
        return;
    int64_t count = edit_apply(&edit, text, &edited, &err);
    if (count <= 0) {
        edit_add_hint(&edit, text, &edited);
        return;
    }
    REQUIRE((edit.all || count == 1) && text_is_utf8(buf_span(&edited)));
    REQUIRE(memchr(text.data, '\r', text.len) || edited.len + (size_t)count * edit.old_text.len ==
                                                     text.len + (size_t)count * edit.new_text.len);
}

/* A search finds every line that is exactly the text searched for. */
static void check_search(struct span line)
{
    struct rts_err err = { 0 };
    AUTO_MATCHER matcher = { 0 };
    struct match match = { .rest = line };
    if (matcher_for_text(take_line(&line), &matcher, &err) == 0)
        REQUIRE(matcher_next(&matcher, &match) == 1 && match.column < match.line.len);
}

static void check_page(struct span text, int64_t limit)
{
    AUTO_PAGE page = page_new(limit, MAX(limit, FS_MIN_OUTPUT_BYTES), 1, FS_RESULTS);
    JV_AUTO reply = jv_object();
    bool empty = text.len == 0;
    while (text.len > 0 && page_add(&page, span_of("123456789\t"), take_line(&text)))
        continue;
    REQUIRE(empty || page.lines > 0);
    page_end_results(&page, "matches", &reply);
    REQUIRE(text_is_utf8(buf_span(&page.text)));
    REQUIRE(json_size(json_peek(reply, "text")) <= (size_t)MAX(limit, 2 * FS_NOTES_BYTES));
}

static struct span file;

WRAP(root_read);
int fake_root_read(const struct root *root, int dir, const char *path, size_t max_bytes,
                   struct buf *into, struct rts_err *err)
{
    (void)root, (void)dir, (void)path, (void)max_bytes, (void)err;
    buf_add(into, file);
    return 0;
}

/* The passages hold all of a page's text, in order, and each knows the line on which it starts. */
static void check_passages(struct span path)
{
    struct rts_err err = { 0 };
    struct root root = { .policy = POLICY_DOCS, .max_file_bytes = KIB(8) };
    AUTO_BUF page = { 0 };
    AUTO_BUF title = { 0 };
    if (content_read(&root, (struct source){ .path = path }, 0, &page, &err) < 0)
        return;
    passage_add_title(&title, path, buf_span(&page));
    struct splitter splitter = passage_split(buf_span(&page));
    struct span rest = splitter.rest;
    for (struct passage passage; passage_next(&splitter, &passage);) {
        struct span skipped = { rest.data, (size_t)(passage.text.data - rest.data) };
        REQUIRE(skipped.len <= rest.len && text_trim(skipped).len == 0);
        REQUIRE(passage.line ==
                line_number(buf_span(&page), (size_t)(passage.text.data - buf_str(&page))));
        rest = span_from(rest, skipped.len + passage.text.len);
    }
    REQUIRE(text_trim(rest).len == 0);
}

/*
 * A question reaches FTS5 only as quoted words, and its first word is found in the question itself.
 */
static void check_question(struct span question)
{
    struct rts_err err = { 0 };
    AUTO_TERMS terms = { 0 };
    JV_AUTO text = json_string(question);
    REQUIRE(sqlite_load(&err) == 0 && terms_parse(json_text(text), &terms, &err) == 0);
    size_t quotes = 0;
    for (const char *c = buf_str(&terms.match); *c; c++) {
        quotes += *c == '"';
        REQUIRE(quotes % 2 || strchr("\" OR", *c));
    }
    REQUIRE(quotes == 2 * terms.count);
    REQUIRE(terms.count == 0 || terms_find(&terms, json_text(text)).counts[0] > 0);
}

static void fuzz(struct span input)
{
    struct span path = fuzz_line(&input), glob = fuzz_line(&input), pattern = fuzz_line(&input);
    struct edit edit = { .old_text = fuzz_line(&input), .all = input.len % 2 };
    edit.new_text = fuzz_line(&input);

    check_path(path, false);
    check_path(path, true);
    check_glob(glob, text_prefix(path, SHORT_BYTES));
    check_matcher(pattern, text_prefix(input, SHORT_BYTES));
    check_edit(edit, input);
    check_page(input, FS_MIN_OUTPUT_CHARS + (int64_t)path.len * 16);
    check_search(input);
    file = input;
    check_passages(path);
    check_question(edit.old_text);
    const char *found = credential_find(input);
    REQUIRE(!found || (size_t)(found - input.data) <= input.len);
}
