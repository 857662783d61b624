/* notes, history and fresh: what a channel remembers. */
#include "commands.h"
#include "pi.h"

#include "state/store.h"

static int show(const struct call *call, enum store_part part, const char *key, jv *reply,
                struct rts_err *err)
{
    AUTO_STORE store = { 0 };
    JV_AUTO value = jv_invalid();
    if (store_open(call->config, call->channel, STORE_READ, &store, err) < 0 ||
        store_read(&store, part, &value, err) < 0)
        return -1;
    json_set(reply, key, value);
    return 0;
}

int command_notes(const struct call *call, jv *reply, struct rts_err *err)
{
    return show(call, STORE_NOTES, "notes", reply, err);
}

int command_history(const struct call *call, jv *reply, struct rts_err *err)
{
    return show(call, STORE_HISTORY, "history", reply, err);
}

static int clear_history(const struct call *call, struct rts_err *err)
{
    AUTO_STORE store = { 0 };
    JV_AUTO history = jv_invalid();
    if (store_open(call->config, call->channel, STORE_WRITE, &store, err) < 0 ||
        store_read(&store, STORE_HISTORY, &history, err) < 0)
        return -1;
    if (json_len(history) == 0)
        return 0;
    JV_AUTO none = jv_array();
    return store_commit(&store, (const jv[STORE_PARTS]){ [STORE_HISTORY] = none }, err);
}

int command_fresh(const struct call *call, jv *reply, struct rts_err *err)
{
    return clear_history(call, err) ?: pi_fresh(call, reply, err);
}
