/*
 * /mcp/<server>. To the worker we are the server, and to the real server we are a client. So the
 * worker never sees or chooses a session's id, and learns of no tool that it was not granted.
 */
#include "routes.h"

#include "monitor/reply.h"
#include "plan/offer.h"

static jv describe_self(const struct mcp_server *server, const char *version)
{
    if (!str_in(version, MCP_HANDSHAKE_VERSIONS))
        version = MCP_HANDSHAKE_VERSION;
    JV_AUTO info = JSON_OBJECT_OF("name", server->endpoint.server, "version", RTS_VERSION);
    JV_AUTO capabilities = JSON_OBJECT_OF("tools", json_give(jv_object()));
    return JSON_OBJECT_OF("protocolVersion", version, "capabilities", capabilities, "serverInfo",
                          info);
}

static int list_tools(struct call *call, jv *response, struct rts_err *err)
{
    JV_AUTO granted = jv_invalid();
    if (call_describe_tools(call, call->permit->server, &granted, err) < 0)
        return -1;
    json_set_take(response, "result", JSON_OBJECT_OF("tools", granted));
    return 0;
}

static int call_tool(struct call *call, jv params, jv *response, struct rts_err *err)
{
    JV_AUTO answer = jv_invalid();
    if (!call->monitor->caller.principal) /* while the worker starts, there is no speaker */
        return rts_fail(err, RTS_REFUSED, "no tool is called outside a turn");
    if (call_mcp_tool(call, params, &answer, err) < 0)
        return -1;
    const char *outcome = json_has(answer, "error") ? "error" : "result";
    json_set(response, outcome, json_peek(answer, outcome));
    return 0;
}

static int answer(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    const char *method = json_get_str(request, "method");
    jv params = json_peek(request, "params");
    if (!json_has(request, "id"))
        return reply_value(call, 202, jv_invalid(), err);
    json_replace_take(ret, JSON_OBJECT_OF("jsonrpc", "2.0", "id", json_peek(request, "id")));
    if (str_eq(method, "tools/call"))
        return call_tool(call, params, ret, err);
    if (str_eq(method, "tools/list"))
        return list_tools(call, ret, err);
    json_set_take(ret, "result",
                  str_eq(method, "initialize")
                      ? describe_self(call->permit->server, json_get_str(params, "protocolVersion"))
                      : jv_object());
    return 0;
}

static int list_servers(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    (void)request, (void)err;
    json_set_take(ret, "servers", offer_server_names(call->monitor->job));
    return 0;
}

const struct handler handler_mcp = { answer, CALL_TOOL };
const struct handler handler_mcp_tools = { list_servers, CALL_FREE };
