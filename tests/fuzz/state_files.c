/*
 * A workspace that a guest once could write to: a line for each of its files. Whatever they hold,
 * a turn opens it, shows no other speaker's note, and commits files that open without complaint.
 * The rest of the input is a day of its transcript.
 */
#include "fuzz.h"

#include "base/file.h"
#include "store/state_file.h"
#include "store/transcript.h"
#include "turn/turn.h"

#include <fcntl.h>
#include <sys/stat.h>

WRAP(fsync);
int fake_fsync(int fd)
{
    return fd < 0 ? -1 : 0;
}

static bool keep_or_erase(jv turn, void *kept)
{
    if (!json_has(turn, "erase"))
        json_push(kept, turn);
    return json_has(turn, "erase");
}

/* A turn can be added after any damage, and erasing some turns loses none of the others. */
static void check_transcript(const struct plan *plan, const struct channel_dir *home,
                             struct span day)
{
    struct rts_err err = { 0 };
    JV_AUTO turn = fuzz_json("{'time':'2999-01-31T18:00:00Z'}");
    AUTO_FREE char *path = transcript_path(turn);
    REQUIRE(mkdirat(home->dir, TRANSCRIPT_FOLDER, 0700) == 0);
    AUTO_CLOSE int folder = openat(home->dir, TRANSCRIPT_FOLDER, O_DIRECTORY | O_CLOEXEC);
    REQUIRE(close(file_create(folder, basename(path), day)) == 0);
    REQUIRE(transcript_append(plan, "a:b", turn, &err) == 0);
    JV_AUTO before = jv_array();
    JV_AUTO after = jv_array();
    REQUIRE(transcript_each(plan, home, keep_or_erase, &before, &err) == 0);
    REQUIRE(transcript_each(plan, home, keep_or_erase, &after, &err) == 0);
    REQUIRE(fuzz_same(before, after) && fuzz_same(json_at(after, json_len(after) - 1), turn));
}

static void plant(const struct plan *plan, struct span input)
{
    struct rts_err err = { 0 };
    AUTO_CHANNEL_DIR home = { 0 };
    REQUIRE(channel_dir_open(channel_root_of(plan), channel_dir_name("a:b").hex, DIR_WRITE, &home,
                             &err) == 0);
    for (size_t i = 0; i <= STORE_PARTS; i++) {
        struct span content = fuzz_line(&input);
        const char *name = i < STORE_PARTS ? state_parts[i].name : state_journal.name;
        if (content.len > 0)
            REQUIRE(close(file_create(home.dir, name, content)) == 0);
    }
    if (input.len > 0)
        check_transcript(plan, &home, input);
}

/* Says whether it committed. */
static bool run_turn(const struct plan *plan, struct rts_err *err)
{
    AUTO_TURN_STATE turn = { 0 };
    if (turn_load(plan, deadline_in(1000), &turn, err) < 0) {
        REQUIRE(strstr(err->message, "later rts") || strstr(err->message, "already used"));
        return false;
    }
    JV_AUTO input = turn_input(&turn);
    size_t own = 0;
    JSON_EACH(it, turn.notes)
        own += str_in(json_get_str(it.value, "scope"), STR_LIST("channel", "speaker:42"));
    REQUIRE(json_len(json_peek(input, "notes")) == own);
    JSON_EACH(it, json_peek(input, "history"))
        REQUIRE(str_in(json_get_str(it.value, "role"), STR_LIST("user", "assistant")));

    JV_AUTO run = fuzz_json("{'output':{'ok':true,'text':'Hello.','notes':[]}}");
    JV_AUTO reply = jv_invalid();
    REQUIRE(turn_commit(&turn, run, &reply, err) == 0);
    return true;
}

static void fuzz(struct span input)
{
    char root[] = "workspaces.XXXXXX";
    REQUIRE(mkdtemp(root));
    AUTO_PLAN plan = { 0 };
    fuzz_plan("{'model':'m','modelUrl':'http://127.0.0.1:1/','timeZone':'UTC'}", &plan);
    JV_AUTO request = fuzz_json("{'channel':'a:b','speaker':{'id':'42','principalId':'42'},"
                                "'text':'Hi','turnId':'t'}");
    struct rts_err first = { 0 }, second = { 0 };
    REQUIRE(plan_take_request(&plan, request, &first) == 0);
    plan.workspace_root = root; /* only now, since taking a request applies the config anew */
    plant(&plan, input);

    if (run_turn(&plan, &first))
        REQUIRE(run_turn(&plan, &second) && second.n_warnings == 0);
    REQUIRE(dir_remove_tree(AT_FDCWD, root) == 0);
}
