/* /mcp/<server>: one call of a declared tool. Distrusts the guest's request and the answer. */
#include "mcp.h"
#include "routes.h"

#include "mcp_headers.h"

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

/*
 * A modern server checks a call's headers before it runs the tool. If it wants others than the
 * config's schema leads to, its own schema says which.
 */
static int mend_headers(struct mcp *mcp, struct mcp_message message, struct mcp_reply *reply,
                        struct rts_err *err)
{
    if (!json_get_bool(mcp->terms, "modern") || reply->http.status != 400 ||
        json_get_int(mcp_error(reply), "code", 0) != MCP_HEADER_MISMATCH)
        return 0;
    JV_AUTO tools = jv_invalid();
    if (mcp_catalog(mcp, &tools, err) < 0)
        return rts_context(err, "looking up the tool's headers");
    jv tool = json_find(tools, "name", json_get_str(message.params, "name"));
    message.schema = json_peek(tool, "inputSchema");
    return mcp_request(mcp, message, reply, err);
}

/* An error in JSON-RPC goes to the guest, whose model may do better; the operator hears of it. */
static int check_answer(const struct mcp *mcp, const struct mcp_reply *reply, struct rts_err *err)
{
    bool is_error = mcp_is_accepted(reply) && json_kind(mcp_error(reply)) == JSON_OBJECT;
    if (!is_error && json_kind(mcp_result(reply)) != JSON_OBJECT)
        return mcp_fail(mcp, reply, err);
    if (is_error) {
        struct rts_err said = { 0 };
        mcp_fail(mcp, reply, &said);
        rts_warn(err, "%s", said.message);
    }
    jv result = mcp_result(reply);
    if (json_has(result, "resultType") && !str_eq(json_get_str(result, "resultType"), "complete"))
        return rts_fail(err, RTS_UPSTREAM,
                        "the tool did not complete: it asks for input or a further request, which "
                        "a broker does not make");
    return upstream_release(buf_span(&mcp->key), reply->answer, err);
}

static int call_tool(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    JV_AUTO params = jv_copy(json_peek(request, "params"));
    jv tool = find_tool(call->entry, params);
    json_set(&params, "name", json_peek(tool, "remoteName"));
    call_announce_tool(call, json_peek(tool, "name"), json_peek(call->entry, "name"));

    AUTO_MCP mcp = { .call = call };
    AUTO_MCP_REPLY reply = { 0 };
    struct mcp_message message = { "tools/call", params, json_peek(tool, "parameters") };
    if (mcp_open(&mcp, err) < 0 || mcp_request(&mcp, message, &reply, err) < 0 ||
        mend_headers(&mcp, message, &reply, err) < 0 || check_answer(&mcp, &reply, err) < 0)
        return rts_context(err, "%s", json_get_str(tool, "name"));
    json_set(&reply.answer, "id", 1L);
    json_replace_take(ret, json_take(&reply.answer));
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
    if (upstream_check(call, "url", err) < 0)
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
