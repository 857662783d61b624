/* Asks the model, runs the tools that it calls, and asks again, until it replies. */
#include "agent.h"

#include "bounds.h"
#include "client.h"
#include "completion.h"
#include "context.h"
#include "step.h"

#include "base/text.h"
#include "json/result.h"

/* Sends the conversation. If the model's context is too small for it, sends less of it. */
static int ask_model(struct context *context, const char *socket_path, jv *ret, struct rts_err *err)
{
    for (;;) {
        JV_AUTO request = context_request(context);
        if (json_kind(request) == JSON_ABSENT)
            return completion_fail("context", err);
        int r = client_post(socket_path, "/model", request, ret);
        if (r != -EMSGSIZE)
            return r < 0 ? completion_fail("broker", err) : 0;
        context_shrink(context, json_size(request));
    }
}

static bool only_changes_notes(jv calls)
{
    JSON_EACH(it, calls)
        if (!str_in(json_get_str(json_peek(it.value, "function"), "name"),
                    STR_LIST("memory_set", "memory_remove")))
            return false;
    return true;
}

/*
 * Gives {"text", "truncated"?}. Many models write their answer beside a call and then have nothing
 * to add, so the last text that the model wrote is the reply.
 */
static int converse(struct context *context, struct tools *tools, jv *ret, struct rts_err *err)
{
    JV_AUTO used_ids = jv_object();
    bool owes_answer = false; /* it has written something, and since then looked something up */
    for (int calls = 1;; calls++) {
        JV_AUTO answer = jv_invalid();
        AUTO_COMPLETION said = { 0 };
        if (ask_model(context, tools->socket_path, &answer, err) < 0 ||
            completion_read(answer, context->functions, &said, err) < 0)
            return -1;
        if (json_text(said.text).len > 0) {
            json_replace_take(ret, JSON_OBJECT_OF("text", said.text, "truncated",
                                                  said.truncated ? jv_true() : jv_invalid()));
            owes_answer = false;
        } else if (said.truncated && json_len(said.calls) == 0) {
            return completion_fail("length", err);
        }

        bool is_last = calls == WORKER_MAX_MODEL_CALLS;
        if (json_len(said.calls) > 0) {
            if (is_last) /* nobody would read their results */
                return completion_fail("steps", err);
            context_add_step_take(context, step_run(tools, context->functions, &said, &used_ids));
            owes_answer |= jv_is_valid(*ret) && !only_changes_notes(said.calls);
        } else if (owes_answer && !is_last) {
            owes_answer = false; /* "Let me look" is a poor reply, so it gets one more chance */
        } else if (text_chars(json_get_text(*ret, "text")) > RTS_MAX_REPLY_CHARS) {
            return completion_fail("too_long", err);
        } else {
            return jv_is_valid(*ret) ? 0 : completion_fail("empty", err);
        }
    }
}

static int run_turn(const char *socket_path, jv *ret, struct rts_err *err)
{
    struct json_bounds bounds = { .max_bytes = WORKER_MAX_INPUT_BYTES };
    JV_AUTO input = jv_invalid();
    if (json_read(STDIN_FILENO, &bounds, NO_DEADLINE, &input, err) < 0)
        return rts_context(err, "the worker's input");
    if (!json_has_kind(input, "text", JSON_STRING))
        return rts_fail(err, RTS_BAD_REQUEST, "the worker's input has no text");

    struct tools tools = {
        .socket_path = socket_path,
        .host = json_peek(input, "tools"),
        .mcp = json_peek(input, "mcp"),
        .memory = memory_from_input(input),
    };
    AUTO_CONTEXT context = context_from_input(input, &tools.memory);
    JV_AUTO reply = jv_invalid();
    int r = converse(&context, &tools, &reply, err);
    JV_AUTO notes = tools.memory.notes;
    if (r < 0)
        return -1;
    json_replace_take(ret, JSON_OBJECT_OF("ok", jv_true()));
    json_extend(ret, reply);
    json_set(ret, "notes", tools.memory.changed ? notes : jv_invalid());
    return 0;
}

int agent_main(const char *socket_path)
{
    json_init();
    struct rts_err err = { 0 };
    JV_AUTO result = jv_invalid();
    int r = run_turn(socket_path, &result, &err);
    if (r < 0)
        result = result_failure(&err);
    if (json_write(STDOUT_FILENO, result, NO_DEADLINE) < 0)
        return RTS_EXIT_OPERATOR;
    return r < 0 ? RTS_EXIT_REFUSED : RTS_EXIT_OK;
}
