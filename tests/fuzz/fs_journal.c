/* A turn to rewind to, then a session's index of checkpoints. */
#include "fuzz.h"

#include "../../bin/rts-fs/journal.h"

/* Whatever we would store must open again. */
static void check_reopens(jv index)
{
    struct rts_err err = { 0 };
    JV_AUTO text = json_dumped(index);
    JV_AUTO again = jv_invalid();
    REQUIRE(journal_parse(json_text(text), &again, &err) == 0);
}

static void fuzz(struct span input)
{
    struct rts_err err = { 0 };
    AUTO_FREE char *turn = fuzz_line_str(&input);
    JV_AUTO index = jv_invalid();
    if (journal_parse(input, &index, &err) < 0) {
        REQUIRE(err.code == RTS_BAD_STATE);
        return;
    }
    JV_AUTO retained = jv_copy(index);
    journal_retain(&retained, 2, turn);
    JV_AUTO turns = journal_turns(retained);
    REQUIRE(json_len(turns) <= 2);
    check_reopens(retained);

    JV_AUTO files = jv_invalid();
    if (journal_rewind(&index, turn, &files, &err) < 0)
        return;
    check_reopens(index);
    JSON_EACH(it, files) {
        const char *copy = json_get_str(json_peek(it.value, "before"), "sha256");
        REQUIRE(json_str(it.key) && json_len(json_peek(it.value, "written")) > 0);
        REQUIRE(!copy || !strpbrk(copy, "./"));
    }
}
