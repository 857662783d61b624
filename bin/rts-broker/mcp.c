/* /mcp/<server>: one call of a declared tool. Distrusts the guest's request and the answer. */
#include "mcp/mcp.h"
#include "routes.h"

#include "mcp/headers.h"

static jv find_tool(jv server, jv params)
{
    return json_find(json_peek(server, "tools"), "name", json_get_str(params, "name"));
}

static int rebuild(jv server, jv body, jv *ret, struct rts_err *err)
{
    jv params = json_peek(body, "params");
    if (json_kind(body) != JSON_OBJECT)
        return rts_fail(err, RTS_BAD_REQUEST, "an MCP request must be one object");
    if (!str_eq(json_get_str(body, "method"), "tools/call"))
        return rts_fail(err, RTS_REFUSED, "only tools/call is allowed");
    if (json_kind(find_tool(server, params)) != JSON_OBJECT)
        return rts_fail(err, RTS_REFUSED, "that tool is not granted");
    if (!json_has_kind(params, "arguments", JSON_OBJECT))
        return rts_fail(err, RTS_REFUSED, "a tool's arguments must be an object");
    JV_AUTO allowed = json_pick(params, STR_LIST("name", "arguments"));
    json_replace_take(ret, JSON_OBJECT_OF("method", "tools/call", "params", allowed));
    return 0;
}

static int call_tool(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    JV_AUTO params = jv_copy(json_peek(request, "params"));
    jv tool = find_tool(call->entry, params);
    json_set(&params, "name", json_peek(tool, "remoteName"));
    call_announce_tool(call, json_peek(tool, "name"), json_peek(call->entry, "name"));

    if (mcp_call_tool(call, params, json_peek(tool, "parameters"), ret, err) < 0)
        return rts_context(err, "%s", json_get_str(tool, "name"));
    json_set(ret, "id", 1L);
    return 0;
}

static int check_server(const struct call *call, struct rts_err *err)
{
    JSON_EACH(it, json_peek(call->entry, "tools"))
        if (mcp_header_check_schema(json_peek(it.value, "parameters"), err) < 0)
            return rts_context(err, "tools[%zu].parameters", it.index);
    return upstream_check(call, "url", err);
}

const struct route route_mcp = {
    .path = "/mcp/",
    .granted = "mcp",
    .rebuild = rebuild,
    .call = call_tool,
    .check = check_server,
    .finish = mcp_close,
};

/* A script may leave out its arguments, and whatever else is wrong with its request is a 403. */
static int rebuild_for_precheck(jv server, jv body, jv *ret, struct rts_err *err)
{
    JV_AUTO params = JSON_OBJECT_OF("arguments", json_give(jv_object()));
    JV_AUTO given = json_pick(json_peek(body, "params"), STR_LIST("name", "arguments"));
    json_extend(&params, given);
    JV_AUTO whole = JSON_OBJECT_OF("method", json_peek(body, "method"), "params", params);
    return rebuild(server, whole, ret, err);
}

static int check_for_precheck(const struct call *call, struct rts_err *err)
{
    /* rts-precheck has folded allowHttpMcp into allowHttp. */
    if (upstream_check_with(call->entry, "url", json_get_bool(call->config, "allowHttp"),
                            "allowHttpMcp", err) < 0)
        return rts_context(err, "the precheck's server %s", json_get_str(call->entry, "name"));
    return 0;
}

const struct route route_precheck_mcp = {
    .path = "/mcp/",
    .granted = "mcp",
    .rebuild = rebuild_for_precheck,
    .call = call_tool,
    .check = check_for_precheck,
    .finish = mcp_close,
};
