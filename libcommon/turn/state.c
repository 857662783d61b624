/* State goes into a worker on stdin and comes back in its result. Only this side ever writes it. */
#include "turn/turn.h"

#include "base/zone.h"
#include "conversation/chat.h"
#include "conversation/notes.h"
#include "plan/offer.h"

#include <sys/param.h>

int turn_load(const struct plan *plan, deadline_t patience, struct turn_state *ret,
              struct rts_err *err)
{
    const struct store_ops *ops = store_ops(plan);
    const struct store *store = &ret->store;
    ret->plan = plan;
    if (ops->hold(plan, plan->request.caller.channel, patience, &ret->store, err) < 0)
        return -1;
    ret->store.hurries = ret->hurries;
    if (plan->request.caller.turn_id &&
        (ops->read(store, STORE_REPLIES, &ret->replies, err) < 0 ||
         replies_find(ret->replies, &plan->request, &ret->replay, err) < 0))
        return -1;
    if (ops->read(store, STORE_NOTES, &ret->notes, err) < 0 ||
        ops->read(store, STORE_HISTORY, &ret->history, err) < 0 ||
        ops->read(store, STORE_SIZES, &ret->sizes, err) < 0)
        return -1;
    size_t bytes = json_size(ret->notes) + json_size(ret->history) + json_size(ret->replies) +
                   3 * RTS_MAX_HISTORY_JSON_BYTES; /* the new exchange, and the stored reply */
    return jv_is_valid(ret->replay) ? 0 : ops->check_room(store, bytes, err);
}

void turn_state_close(struct turn_state *state)
{
    store_close(&state->store);
    jv_free(state->notes);
    jv_free(state->history);
    jv_free(state->sizes);
    jv_free(state->replies);
    jv_free(state->replay);
    *state = (struct turn_state){ 0 };
}

/* The newest `most` entries that this request is to see, each cut to its bound. */
static jv recent_history(const struct turn_state *state, size_t most)
{
    jv recent = jv_array();
    size_t count = state->plan->request.reset ? 0 : json_len(state->history);
    for (size_t i = count > most ? count - most : 0; i < count; i++)
        json_push_take(&recent, chat_stored_message(json_at(state->history, i)));
    return recent;
}

/* The worker and the history are not told the principal. */
static jv describe_speaker(const struct caller *caller)
{
    return JSON_OBJECT_OF("id", caller->speaker_id, "name", caller->speaker_name);
}

static jv describe_room(struct notes_room room)
{
    return JSON_OBJECT_OF("entries", room.entries, "bytes", room.bytes);
}

static jv describe_context(jv messages)
{
    jv described = jv_array();
    JSON_EACH(it, messages) {
        JV_AUTO speaker = json_pick(json_peek(it.value, "speaker"), STR_LIST("id", "name"));
        JV_AUTO text = chat_cut(json_get_text(it.value, "text"), RTS_CONTEXT_MESSAGE_JSON_BYTES);
        json_push_take(&described, JSON_OBJECT_OF("speaker", speaker, "text", text));
    }
    return described;
}

jv turn_input(const struct turn_state *state)
{
    const struct plan *plan = state->plan;
    const char *speaker = plan->request.caller.speaker_id;
    AUTO_FREE char *now = zone_format(plan->time_zone, time(NULL), "%A %Y-%m-%d %H:%M:%S %z");
    JV_AUTO sizes = sizes_recall(plan, state->sizes);
    jv input = JSON_OBJECT_OF("model", plan->job.model.name, "timeZone", plan->time_zone,
                              "maxContextBytes", plan->max_context_bytes, "prompt", plan->prompt,
                              "text", plan->request.text);
    json_extend(&input, sizes);
    json_set_take(&input, "speaker", describe_speaker(&plan->request.caller));
    json_set_take(&input, "now", json_format("%s (%s)", now, plan->time_zone));
    json_set_take(&input, "tools", offer_tool_specs(plan->job.tools));
    json_set_take(&input, "mcp", offer_server_specs(&plan->job));
    json_set_take(&input, "notes", notes_shown(state->notes, speaker));
    json_set_take(&input, "history", recent_history(state, 2 * (size_t)plan->max_exchanges));
    if (json_len(plan->request.attachments) > 0)
        json_set(&input, "attachments", plan->request.attachments);
    if (json_len(plan->request.context) > 0)
        json_set_take(&input, "context", describe_context(plan->request.context));
    json_set_take(&input, "room", describe_room(notes_room(state->notes)));
    if (plan->max_notes_per_speaker > 0)
        json_set_take(
            &input, "share",
            describe_room(notes_share(state->notes, speaker, plan->max_notes_per_speaker)));
    return input;
}

struct digest turn_revision(const struct turn_state *state)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, state->notes);
    json_dump(&text, state->history);
    return digest_of(buf_span(&text));
}

/*
 * A full history drops half of its exchanges at once, and not one in each turn. So most requests
 * start as the one before did, and a provider can serve that part from its cache.
 */
static jv history_after(const struct turn_state *state, struct span reply)
{
    const struct turn_request *request = &state->plan->request;
    size_t most = (size_t)state->plan->max_exchanges, attached = json_len(request->attachments);
    size_t kept =
        json_len(state->history) < 2 * most ? most : MIN(most, MAX(most / 2, RTS_RECENT_EXCHANGES));
    if (kept == 0)
        return jv_array();
    JV_AUTO said = JSON_OBJECT_OF("speaker", json_give(describe_speaker(&request->caller)),
                                  "message", request->text);
    if (attached > 0)
        json_set_take(&said, "attachments", json_format("%zu, no longer available", attached));
    JV_AUTO content = json_dumped(said);
    jv history = recent_history(state, 2 * (kept - 1));
    json_push_take(&history, chat_message("user", json_text(content), RTS_MAX_HISTORY_JSON_BYTES));
    json_push_take(&history, chat_message("assistant", reply, RTS_MAX_HISTORY_JSON_BYTES));
    return history;
}

int turn_commit(const struct turn_state *state, jv run, jv *ret, struct rts_err *err)
{
    const struct plan *plan = state->plan;
    jv output = json_peek(run, "output");
    struct span text;
    JV_AUTO notes = jv_invalid();
    if (turn_check_output(output, &text, err) < 0)
        return -1;
    if (json_has(output, "notes") &&
        notes_merge(state->notes, plan->request.caller.speaker_id, plan->max_notes_per_speaker,
                    json_peek(output, "notes"), &notes, err) < 0)
        return rts_blame(err, RTS_WORKER_FAILED, "the worker's result was refused");

    JV_AUTO reply = JSON_OBJECT_OF("ok", jv_true(), "text", text, "model", json_peek(run, "model"),
                                   "usage", json_peek(run, "usage"), "sandbox",
                                   json_peek(run, "sandbox"), "tools", json_peek(run, "tools"));
    if (json_get_bool(output, "truncated"))
        json_set(&reply, "truncated", jv_true());
    JV_AUTO history = history_after(state, text);
    JV_AUTO sizes = sizes_with(plan, state->sizes, json_peek(run, "sizes"));
    JV_AUTO replies = plan->request.caller.turn_id
                          ? replies_with(state->replies, &plan->request, reply)
                          : jv_invalid();
    const jv parts[STORE_PARTS] = { notes, history, replies, sizes };
    /* A shared store's commit lets go of the channel, so `forget` would miss a later addition. */
    JV_AUTO turn = plan_is_shared(plan) && plan->transcript_days
                       ? turn_describe(&plan->request, 0, run, err)
                       : jv_invalid();
    struct store store = state->store;
    store.transcribed = turn;
    if (store.ops->commit(&store, parts, err) < 0) {
        /* A database's answer can be lost, and another machine may have run the same turnId. */
        JV_AUTO stored =
            plan_is_shared(plan) ? replies_look_up(plan, &plan->request) : jv_invalid();
        if (!jv_is_valid(stored))
            return -1;
        json_replace_take(&reply, json_take(&stored));
    }
    json_replace_take(ret, json_take(&reply));
    return 0;
}
