/* Asks the model, runs the tools that it calls, and asks again, until it replies. */
#include "agent.h"

#include "bounds.h"
#include "client.h"
#include "completion.h"
#include "context.h"
#include "step.h"

#include "json/result.h"

static bool calls_tools(jv choice)
{
    jv calls = json_peek(json_peek(choice, "message"), "tool_calls");
    return json_kind(calls) == JSON_ARRAY && json_len(calls) > 0 && !completion_is_filtered(choice);
}

static int converse(struct context *context, struct tools *tools, jv *ret, struct rts_err *err)
{
    JV_AUTO used_ids = jv_object();
    for (int calls = 1;; calls++) {
        JV_AUTO request = context_request(context);
        if (json_kind(request) == JSON_ABSENT)
            return completion_fail("context", err);
        JV_AUTO answer = client_post(tools->socket_path, "/model", request);
        if (json_kind(answer) == JSON_ABSENT)
            return completion_fail("broker", err);

        jv choice = json_at(json_peek(answer, "choices"), 0);
        if (!calls_tools(choice))
            return completion_reply(choice, ret, err);
        if (calls == WORKER_MAX_MODEL_CALLS) /* nobody would read their results */
            return completion_fail("steps", err);
        json_push_take(&context->groups, step_run(tools, context->functions,
                                                  json_peek(choice, "message"), &used_ids));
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
    JV_AUTO text = jv_invalid();
    int r = converse(&context, &tools, &text, err);
    JV_AUTO notes = tools.memory.notes;
    if (r < 0)
        return -1;
    json_replace_take(ret, JSON_OBJECT_OF("ok", jv_true(), "text", text, "notes",
                                          tools.memory.changed ? notes : jv_invalid()));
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
