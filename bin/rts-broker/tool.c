/* /tools/<name>: a host tool, run as a command or answered by the host. Distrusts the input. */
#include "serve/tool.h"
#include "guest.h"
#include "routes.h"

static int rebuild(jv tool, jv body, jv *ret, struct rts_err *err)
{
    (void)tool;
    if (json_kind(body) != JSON_OBJECT)
        return rts_fail(err, RTS_BAD_REQUEST, "a tool's input must be an object");
    json_replace_take(ret, jv_copy(body));
    return 0;
}

static int ask_host(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    JV_AUTO details = JSON_OBJECT_OF("input", input);
    JV_AUTO said = jv_invalid();
    if (tool_ask_host(call, details, &said, err) < 0)
        return -1;
    bool refused = json_has_kind(said, "refusal", JSON_STRING);
    if (!refused && !json_has_kind(said, "value", JSON_STRING))
        return rts_fail(err, RTS_UPSTREAM, "the host's \"value\" must be a string");
    json_replace_take(ret,
                      tool_answer(json_get_text(said, refused ? "refusal" : "value"), refused));
    return 0;
}

static int run_ours(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    JV_AUTO text = jv_invalid();
    int r = guest_call(call, input, &text, err);
    if (r < 0 && !*err->reason)
        return -1;
    if (r < 0)
        memcpy(call->refusal, err->reason, sizeof call->refusal);
    json_replace_take(ret, tool_answer(r < 0 ? span_of(err->message) : json_text(text), r < 0));
    return 0;
}

static int call_tool(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    call_announce_tool(call, json_peek(call->entry, "name"), jv_invalid());
    if (json_has(call->entry, "section"))
        return run_ours(call, input, ret, err);
    return (json_get_bool(call->entry, "host") ? ask_host : tool_run_command)(call, input, ret,
                                                                              err);
}

const struct route route_tools = {
    .path = "/tools/",
    .granted = "tools",
    .rebuild = rebuild,
    .call = call_tool,
};
