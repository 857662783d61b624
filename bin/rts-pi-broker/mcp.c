/*
 * /mcp/<server>. To the worker we are the server, and to the real one a client, so the worker never
 * sees or chooses a session's id, and learns of no tool that it was not granted. Distrusts both.
 */
#include "bounds.h"
#include "routes.h"

#include "mcp/mcp.h"
#include "serve/reply.h"

/* Each gives the "result" or the "error" of a response. */
typedef int method_fn(struct call *call, jv params, jv *ret, struct rts_err *err);

static int initialize(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    (void)err;
    const char *version = json_get_str(params, "protocolVersion");
    if (!str_in(version, STR_LIST("2024-11-05", "2025-03-26", "2025-06-18")))
        version = MCP_HANDSHAKE_VERSION;
    JV_AUTO server = JSON_OBJECT_OF("name", json_peek(call->entry, "name"), "version", RTS_VERSION);
    JV_AUTO capabilities = JSON_OBJECT_OF("tools", json_give(jv_object()));
    json_set_take(ret, "result",
                  JSON_OBJECT_OF("protocolVersion", version, "capabilities", capabilities,
                                 "serverInfo", server));
    return 0;
}

static int acknowledge(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    (void)call, (void)params, (void)err;
    json_set_take(ret, "result", jv_object());
    return 0;
}

static int list_tools(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    (void)params;
    AUTO_MCP mcp = { .call = call };
    JV_AUTO offered = jv_invalid();
    JV_AUTO granted = jv_array();
    if (mcp_open(&mcp, err) < 0 || mcp_catalog(&mcp, &offered, err) < 0)
        return -1;
    JSON_EACH(it, offered)
        if (json_contains(json_peek(call->entry, "tools"), json_peek(it.value, "name")))
            json_push(&granted, it.value);
    json_set_take(ret, "result", JSON_OBJECT_OF("tools", granted));
    return 0;
}

static int call_tool(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    JV_AUTO answer = jv_invalid();
    call_announce_tool(call, json_peek(params, "name"), json_peek(call->entry, "name"));
    if (mcp_call_tool(call, params, jv_invalid(), &answer, err) < 0)
        return rts_context(err, "%s", json_get_str(params, "name"));
    json_replace_take(ret,
                      json_pick(answer, STR_LIST(json_has(answer, "error") ? "error" : "result")));
    return 0;
}

static const struct method {
    const char *name;
    const char *const *params; /* those that are kept */
    method_fn *run;
} methods[] = {
    { "initialize", STR_LIST("protocolVersion"), initialize },
    { "notifications/initialized", STR_LIST(NULL), acknowledge },
    { "ping", STR_LIST(NULL), acknowledge },
    { "tools/list", STR_LIST(NULL), list_tools },
    { "tools/call", STR_LIST("name", "arguments"), call_tool },
};

static const struct method *method_of(jv request)
{
    for (size_t i = 0; i < ARRAY_LEN(methods); i++)
        if (str_eq(json_get_str(request, "method"), methods[i].name))
            return &methods[i];
    return NULL;
}

static bool is_id(jv id)
{
    return json_kind(id) == JSON_NUMBER ||
           (json_kind(id) == JSON_STRING && json_text(id).len <= RTS_MAX_ID_CHARS);
}

static int rebuild(jv server, jv body, jv *ret, struct rts_err *err)
{
    const struct method *method = method_of(body);
    if (json_kind(body) != JSON_OBJECT)
        return rts_fail(err, RTS_BAD_REQUEST, "an MCP request must be one object");
    if (!method)
        return rts_fail(err, RTS_REFUSED, "that method is not allowed");
    jv id = str_after(method->name, "notifications/") ? jv_invalid() : json_peek(body, "id");
    if (!str_after(method->name, "notifications/") && !is_id(id))
        return rts_fail(err, RTS_BAD_REQUEST, "a request's id must be a number or a short string");

    JV_AUTO params = json_pick(json_peek(body, "params"), method->params);
    if (method->run == call_tool && !json_has(params, "arguments"))
        json_set_take(&params, "arguments", jv_object());
    if (method->run == call_tool &&
        !json_contains(json_peek(server, "tools"), json_peek(params, "name")))
        return rts_fail(err, RTS_REFUSED, "that tool is not granted");
    if (method->run == call_tool && !json_has_kind(params, "arguments", JSON_OBJECT))
        return rts_fail(err, RTS_REFUSED, "a tool's arguments must be an object");
    json_replace_take(ret, JSON_OBJECT_OF("id", id, "method", method->name, "params", params));
    return 0;
}

static int rebuild_at_startup(jv server, jv body, jv *ret, struct rts_err *err)
{
    if (str_eq(json_get_str(body, "method"), "tools/call"))
        return rts_fail(err, RTS_REFUSED, "no tool is called outside a turn");
    return rebuild(server, body, ret, err);
}

static int answer(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    JV_AUTO outcome = jv_invalid();
    if (method_of(request)->run(call, json_peek(request, "params"), &outcome, err) < 0)
        return -1;
    if (!json_has(request, "id"))
        return reply_value(call, 202, jv_invalid(), err);
    json_replace_take(ret, JSON_OBJECT_OF("jsonrpc", "2.0", "id", json_peek(request, "id")));
    json_extend(ret, outcome);
    return 0;
}

static int check(const struct call *call, struct rts_err *err)
{
    if (upstream_check_with(call->entry, "url", json_get_bool(call->config, "allowHttpMcp"),
                            "allowHttpMcp", err) < 0)
        return rts_context(err, "the server %s in pi.mcp", json_get_str(call->entry, "name"));
    return 0;
}

/* A client takes 405 for a GET to mean that there is no stream to open. */
#define MCP_ROUTE \
    .path = "/mcp/", .granted = "mcp", .call = answer, .check = check, .finish = mcp_close, \
    .wrong_method_status = 405

const struct route route_mcp = { MCP_ROUTE, .rebuild = rebuild };
const struct route route_mcp_startup = { MCP_ROUTE, .rebuild = rebuild_at_startup };

static int rebuild_nothing(jv settings, jv body, jv *ret, struct rts_err *err)
{
    (void)settings, (void)body, (void)err;
    json_replace_take(ret, jv_object());
    return 0;
}

static int list_servers(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    (void)request, (void)err;
    JV_AUTO servers = jv_array();
    JSON_EACH(it, json_peek(call->config, "mcp"))
        json_push_take(&servers, json_pick(it.value, STR_LIST("name", "tools")));
    json_set(ret, "servers", servers);
    return 0;
}

const struct route route_mcp_tools = {
    .path = "/mcp-tools",
    .get = true,
    .any_body = true,
    .free = true,
    .at_once = 2,
    .rebuild = rebuild_nothing,
    .call = list_servers,
};
