/*
 * What a store or a backup gives back. The input is read as each document, as a line with a
 * backup's counters and then the database's raw cells, and as a workspace's rows, a cell a line.
 */
#include "fuzz.h"

#include "../../bin/rts-state/archive/counters.h"

#include "base/file.h"
#include "postgres/rows.h"
#include "store/blocks.h"
#include "store/pins.h"
#include "store/routing.h"

#include <fcntl.h>
#include <sys/stat.h>

static const struct store_document routing = { .decode = routing_decode, .encode = routing_encode };
static struct span raw_cells;

static jv decoded(const struct store_document *document, struct span stored)
{
    struct rts_err err = { 0 };
    AUTO_BUF text = { 0 };
    JV_AUTO value = jv_invalid();
    buf_add(&text, stored);
    return document->decode(&text, &value, &err) < 0 ? jv_invalid() : json_take(&value);
}

static jv saved_and_read(const struct store_document *document, jv value)
{
    AUTO_BUF text = { 0 };
    REQUIRE(document->encode(value, &text) == 0);
    return decoded(document, buf_span(&text));
}

static void check_document(const struct store_document *document, struct span input)
{
    JV_AUTO value = decoded(document, input);
    JV_AUTO again = jv_is_valid(value) ? saved_and_read(document, value) : jv_invalid();
    REQUIRE(!jv_is_valid(value) || fuzz_same(value, again));
}

/*
 * Neither saving, nor a restore, nor a change to another channel takes a channel out of its
 * sandbox.
 */
static void check_routes(struct span input)
{
    JV_AUTO ours = decoded(&routing, fuzz_line(&input));
    JV_AUTO theirs = decoded(&routing, fuzz_line(&input));
    if (!jv_is_valid(ours))
        return;
    JV_AUTO again = saved_and_read(&routing, ours);
    JV_AUTO both = routes_union(ours, theirs);
    JV_AUTO keys = jv_array();
    for (const char *const *list = STR_LIST("channels", "except"); *list; list++) {
        json_extend(&keys, json_peek(ours, *list));
        json_extend(&keys, json_peek(theirs, *list));
    }
    JV_AUTO without = routes_with(ours, "a:b", false);
    JSON_EACH(it, keys) {
        const char *key = json_str(it.value);
        bool is_on = routes_has(ours, key);
        REQUIRE(routes_has(again, key) == is_on);
        REQUIRE(routes_has(both, key) == (is_on || routes_has(theirs, key)));
        REQUIRE(routes_has(without, key) == (is_on && !str_eq(key, "a:b")));
    }
}

/* A restore never lowers a counter, whatever the backup and the database say. */
WRAP(database_call);
int fake_database_call(const struct plan *plan, const struct database_call *call, struct cells *ret,
                       struct rts_err *err)
{
    (void)plan, (void)err;
    cells_free(ret);
    ret->next = 0;
    if (!str_eq(call->function, "charge")) {
        buf_add(&ret->data, raw_cells);
        return 0;
    }
    JV_AUTO charges = json_parse_or_absent(call->arguments[0]);
    JSON_EACH(it, charges)
        for (const char *const *unit = STR_LIST("turns", "tokens", "cost"); *unit; unit++)
            REQUIRE(str_is_made_of(json_get_str(it.value, *unit), ALPHABET_DIGITS));
    cells_add(&ret->data, span_of("t"));
    return 0;
}

static void check_counters(struct span input)
{
    static const struct field shape = { .type = F_ARRAY, .item = &counters_item };
    static struct plan plan;
    fuzz_plan("{'store':{'postgres':{'env':'DATABASE'}}}", &plan);
    struct rts_err err = { 0 };
    JV_AUTO counters = json_parse_or_absent(fuzz_line(&input));
    if (field_check(counters, &shape, &counters, &err) < 0)
        return;
    JV_AUTO manifest = JSON_OBJECT_OF("store", "files", "counters", counters);
    raw_cells = input;
    REQUIRE(counters_restore(&plan, manifest, &err) == 0);
}

/*
 * No row writes outside its folder. Every link leads to the scratch folder above, and there is at
 * most one "..", so that even a broken check would write no further away than that.
 */
static void check_rows(struct span input)
{
    const char *dots = span_find(input, span_of(".."));
    if (dots && span_find(span_from(input, (size_t)(dots + 2 - input.data)), span_of("..")))
        return;
    char name[] = "rows.XXXXXX";
    REQUIRE(mkdtemp(name));
    AUTO_FREE char *outer = path_resolve(name);
    AUTO_FREE char *inner = xasprintf("%s/in", outer);
    REQUIRE(mkdir(inner, 0700) == 0);
    AUTO_CLOSE int dir = open(inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CELLS rows = { 0 };
    while (input.len > 0) {
        struct cells last = { .next = rows.data.len };
        for (int i = 0; i < 4; i++)
            cells_add(&rows.data, fuzz_line(&input));
        struct row row;
        last.data = rows.data;
        REQUIRE(rows_next(&last, &row));
        struct span content = fuzz_line(&input);
        cells_add(&rows.data, S_ISLNK(row.mode) ? span_of(outer) : content);
    }
    struct rts_err err = { 0 };
    AUTO_CHANGES changes = { 0 };
    if (rows_lay_out(rows, dir, &err) == 0)
        REQUIRE(changes_find(&changes, rows, FORM_CONTENT, dir, KIB(1), &err) == 0);
    REQUIRE(changes.contents.len <= KIB(1));
    REQUIRE(dir_remove_tree(AT_FDCWD, inner) == 0 && rmdir(outer) == 0);
}

static void fuzz(struct span input)
{
    check_document(&blocks_document, input);
    check_document(&pins_document, input);
    check_routes(input);
    check_counters(input);
    if (!span_starts(input, "{") && !span_starts(input, "[")) /* files are slow to make */
        check_rows(input);
}
