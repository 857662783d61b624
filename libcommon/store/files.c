/* The store on local files: a workspace for each channel, the routing file and the ledger. */
#include "store/document.h"
#include "store/ledger.h"
#include "store/routing.h"
#include "store/transcript.h"

static int open_channel(struct channel_root root, const char *channel, enum dir_access access,
                        struct store *ret, struct rts_err *err)
{
    struct channel_dir *home = xcalloc(1, sizeof *home);
    *ret = (struct store){ &files_ops, home, channel };
    if (channel_dir_open(root, channel_dir_name(channel).hex, access, home, err) < 0)
        return -1;
    return home->locked ? channel_dir_recover(home, err) : 0;
}

static int hold(const struct plan *plan, const char *channel, deadline_t deadline,
                struct store *ret, struct rts_err *err)
{
    struct channel_root root = channel_root_of(plan);
    root.turn_ms = deadline_left_ms(deadline);
    return open_channel(root, channel, DIR_WRITE, ret, err);
}

static int view(const struct plan *plan, const char *channel, struct store *ret,
                struct rts_err *err)
{
    return open_channel(channel_root_of(plan), channel, DIR_READ, ret, err);
}

static void close_channel(struct store *store)
{
    const struct channel_dir *home = store->state;
    struct rts_err later = { 0 }; /* the journal stays, and the next turn tries again */
    if (home->blank_bytes > 0)
        IGNORE(channel_dir_recover(home, &later));
    channel_dir_close(store->state);
    free(store->state);
}

static int read_part(const struct store *store, enum store_part part, jv *ret, struct rts_err *err)
{
    return channel_dir_read(store->state, part, ret, err);
}

static int check_room(const struct store *store, size_t bytes, struct rts_err *err)
{
    return channel_dir_check_room(store->state, bytes, store->hurries, err);
}

static void expect_commit(const struct store *store)
{
    channel_dir_expect_commit(store->state);
}

static int commit(const struct store *store, const jv parts[STORE_PARTS], struct rts_err *err)
{
    if (channel_dir_commit(store->state, parts, err) < 0)
        return -1;
    channel_dir_record_key(store->state, store->channel);
    return 0;
}

const struct store_ops files_ops = {
    .hold = hold,
    .view = view,
    .close = close_channel,
    .read = read_part,
    .check_room = check_room,
    .expect_commit = expect_commit,
    .commit = commit,
    .read_routing = routing_read,
    .set_routing = routing_set,
    .inspect_routing = routing_inspect,
    .add_routing = routing_add,
    .charge = ledger_charge,
    .list_counters = ledger_list,
    .use_document = document_use_file,
    .transcribe = transcript_append,
    .expire_transcripts = transcript_expire,
};
