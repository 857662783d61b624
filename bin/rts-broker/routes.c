/* The table of a sealed turn's routes, and their handlers. Each request has been rebuilt. */
#include "routes.h"

#include "bounds.h"
#include "guest.h"
#include "mcp.h"
#include "model.h"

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

static int call_tool(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    const struct tool *tool = call->permit->tool;
    call_announce_tool(call, tool->name);
    if (tool->kind == TOOL_COMMAND)
        return tool_run_command(call, input, ret, err);
    return (tool->kind == TOOL_HOST ? ask_host : guest_call)(call, input, ret, err);
}

static const struct handler model = { model_handle, CALL_MODEL };
static const struct handler tool = { call_tool, CALL_TOOL };
static const struct handler mcp = { mcp_handle, CALL_TOOL };

struct grant routes_grant(const struct job *job)
{
    struct grant grant = {
        .rules.busy_status = 429,
        .max_body_bytes = RTS_MAX_BROKER_BODY_BYTES,
        .max_answer_bytes = RTS_MAX_BROKER_ANSWER_BYTES,
        .failure_status[RTS_QUOTA] = 429,
    };
    if (job->kind == JOB_PRECHECK) {
        grant.rules = (struct front_rules){ .busy_status = 409, .any_header = true };
        grant.max_body_bytes = BROKER_MAX_PRECHECK_BODY_BYTES;
        grant.refusals_count = true;
        grant_servers(&grant, job, &shape_precheck_mcp, &mcp);
        return grant;
    }
    grant_add(&grant, "/model", &shape_chat, &model);
    grant_alias(&grant, "/chat/completions");
    grant_alias(&grant, "/v1/chat/completions");
    grant_tools(&grant, job, &shape_tool, &tool);
    grant_servers(&grant, job, &shape_mcp_call, &mcp);
    return grant;
}
