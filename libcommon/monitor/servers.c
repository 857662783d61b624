/* A turn's dealings with its MCP servers. A session or a sandbox belongs to one turn. */
#include "monitor/call.h"

#include "monitor/bounds.h"
#include "secret/secret.h"

static int read_secrets(struct call *call, const struct mcp_server *server, struct strv *into,
                        struct rts_err *err)
{
    LIST_EACH(variable, server->env) {
        AUTO_SECRET value = { 0 };
        JV_AUTO question = JSON_OBJECT_OF("call", "mcpKey", "server", server->endpoint.server,
                                          "variable", variable->name);
        if (call_read_secret(call, &variable->secret, question, &value, err) < 0)
            return rts_context(err, "env.%s", variable->name);
        if (!variable->value)
            strv_addf(into, "%s=%s", variable->name, value.data);
    }
    return 0;
}

/*
 * A server starts at the turn's first call of it, and again at the first call after it has ended.
 */
static int start_if_needed(struct call *call, const struct mcp_server *server, struct mcp *mcp,
                           struct rts_err *err)
{
    struct monitor *monitor = call->monitor;
    monitor->programs =
        monitor->programs ?: xcalloc(monitor->job->servers.len, sizeof *monitor->programs);
    mcp->program = &monitor->programs[server - monitor->job->servers.items];
    if (mcp_program_is_running(mcp->program))
        return 0;
    mcp_program_stop(mcp->program);
    json_replace_take(&mcp->terms, jv_invalid());
    struct broker_order order = { monitor->plan, .deadline = monitor->deadline,
                                  .trace_id = monitor->trace_id };
    return read_secrets(call, server, &mcp->program->secrets, err)
               ?: mcp_program_start(&order, server, mcp->program, err);
}

static int open_server(struct call *call, const struct mcp_server *server, struct mcp *ret,
                       struct rts_err *err)
{
    jv *sessions = &call->monitor->sessions;
    call->monitor->has_used_tools = true;
    *ret = (struct mcp){ .sessions = sessions,
                         .terms = jv_copy(json_peek(*sessions, server->endpoint.server)) };
    if (call_open_upstream(call, &server->endpoint, &ret->upstream, err) < 0)
        return -1;
    return server->command ? start_if_needed(call, server, ret, err) : 0;
}

int call_list_tools(struct call *call, const struct mcp_server *server, jv *ret,
                    struct rts_err *err)
{
    AUTO_MCP mcp = { 0 };
    return open_server(call, server, &mcp, err) ?: mcp_catalog(&mcp, ret, err);
}

static jv schema_of(const struct monitor *monitor, const struct mcp_server *server,
                    const struct tool *tool)
{
    jv described = json_peek(monitor->described, server->endpoint.server);
    return tool_is_pinned(tool) ? json_peek(json_find(described, "name", tool->name), "inputSchema")
                                : json_peek(tool->spec, "parameters");
}

int call_mcp_tool(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    /* Rebuilding the request has made sure that the server has a tool of this name. */
    const struct mcp_server *server = call->permit->server;
    const struct tool *tool = server->tools.items;
    while (!str_eq(tool->name, json_get_str(params, "name")))
        tool++;
    call_announce_tool(call, tool->name);
    JV_AUTO remote = jv_copy(params);
    json_set(&remote, "name", tool->remote_name);
    AUTO_MCP mcp = { 0 };
    int r = open_server(call, server, &mcp, err);
    if (call->monitor->job->model.has_vision) /* the images are taken out of the answer */
        mcp.upstream.max_answer_bytes += MONITOR_MAX_RESULT_IMAGES_BYTES;
    r = r ?: mcp_call_tool(&mcp, remote, schema_of(call->monitor, server, tool), ret, err);
    return r < 0 ? rts_context(err, "%s", tool->name) : 0;
}

void monitor_end_sessions(struct monitor *monitor)
{
    struct call call = { monitor, deadline_in(MONITOR_FINISH_MS) };
    struct rts_err ignored = { 0 };
    size_t programs = monitor->programs ? monitor->job->servers.len : 0;
    cancel_hold();
    for (size_t i = 0; i < programs; i++) /* so that they all end at once */
        proc_dismiss(&monitor->programs[i].proc);
    LIST_EACH(server, monitor->job->servers) {
        AUTO_MCP mcp = { 0 };
        if (json_has(json_peek(monitor->sessions, server->endpoint.server), "session") &&
            open_server(&call, server, &mcp, &ignored) == 0)
            mcp_send_farewell(&mcp);
    }
    for (size_t i = 0; i < programs; i++)
        mcp_program_stop(&monitor->programs[i]);
    free(monitor->programs);
    monitor->programs = NULL;
    cancel_release();
}
