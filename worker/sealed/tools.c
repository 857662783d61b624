/* Finds a tool by the name that the model knows, and runs it here or through the broker. */
#include "tools.h"

#include "bounds.h"
#include "client.h"

#include "conversation/chat.h"

#define FAILED "Error: the tool failed or is not available."

static const struct {
    const char *name;
    memory_tool_fn *run;
} memory_tools[] = {
    { "memory_set", memory_set },
    { "memory_get", memory_get },
    { "memory_remove", memory_remove },
};

static jv run_memory_tool(struct tools *tools, memory_tool_fn *run, jv arguments)
{
    struct rts_err err = { 0 };
    JV_AUTO result = jv_invalid();
    if (run(&tools->memory, arguments, &result, &err) < 0)
        return json_format("Error: %s.", err.message);
    bool one_note = json_get_text(arguments, "key").len > 0;
    return chat_cut_with(json_text(result),
                         one_note ? WORKER_MAX_NOTE_BYTES : RTS_TOOL_RESULT_JSON_BYTES,
                         MEMORY_CUT_NOTICE);
}

static void render_host_result(jv answer, struct buf *out)
{
    if (json_get_bool(answer, "refused"))
        buf_add_str(out, "Refused: ");
    buf_add(out, json_get_text(answer, "text"));
}

static jv run_remote(struct tools *tools, jv tool, const char *route, jv request,
                     void (*render)(jv answer, struct buf *out))
{
    JV_AUTO answer = jv_invalid();
    if (client_post(tools->socket_path, route, request, &answer) < 0)
        return json_from_str(FAILED);
    AUTO_BUF text = { 0 };
    render(answer, &text);
    json_extend(&tools->images, json_peek(answer, "images"));
    if (text.len == 0) /* some providers refuse an empty message */
        buf_add_str(&text, "(no output)");
    int64_t max = json_get_int(tool, "maxResultBytes", RTS_TOOL_RESULT_JSON_BYTES);
    return chat_cut(buf_span(&text), (size_t)max);
}

static jv run_host_tool(struct tools *tools, const char *name, jv arguments)
{
    JSON_EACH(tool, tools->host) {
        AUTO_FREE char *known_as = chat_host_function(tool.value);
        if (!str_eq(name, known_as))
            continue;
        AUTO_FREE char *route = xasprintf("/tools/%s", json_get_text(tool.value, "name").data);
        return run_remote(tools, tool.value, route, arguments, render_host_result);
    }
    return jv_invalid();
}

static jv run_mcp_tool(struct tools *tools, const char *name, jv arguments)
{
    JSON_EACH(server, tools->mcp) {
        JSON_EACH(tool, json_peek(server.value, "tools")) {
            AUTO_FREE char *known_as = chat_mcp_function(server.index, tool.value);
            if (!str_eq(name, known_as))
                continue;
            AUTO_FREE char *route =
                xasprintf("/mcp/%s", json_get_text(server.value, "server").data);
            JV_AUTO params =
                JSON_OBJECT_OF("name", json_peek(tool.value, "name"), "arguments", arguments);
            JV_AUTO request = JSON_OBJECT_OF("method", "tools/call", "params", params);
            return run_remote(tools, tool.value, route, request, mcp_result_render);
        }
    }
    return jv_invalid();
}

jv tools_run(struct tools *tools, const char *name, jv arguments)
{
    for (size_t i = 0; i < ARRAY_LEN(memory_tools); i++)
        if (str_eq(name, memory_tools[i].name))
            return run_memory_tool(tools, memory_tools[i].run, arguments);
    jv result = (str_after(name, "host_") ? run_host_tool : run_mcp_tool)(tools, name, arguments);
    if (json_kind(result) != JSON_ABSENT)
        return result;
    return json_from_str("Error: there is no such tool. Call only the tools that you were given.");
}
