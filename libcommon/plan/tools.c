/* Checks and resolves the config's tools, which are the operator's own or an MCP server's. */
#include "plan/keys.h"

#include "conversation/chat.h"
#include "plan/resolve.h"

int config_refine_parameters(jv *schema, struct rts_err *err)
{
    const char *type = json_get_str(*schema, "type");
    if (type && !str_eq(type, "object"))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "type: must be \"object\", with each argument under \"properties\"");
    return chat_refine_schema(schema, err);
}

static const struct field tool_keys[] = {
    CONFIG_TOOL_KEYS,
    { "command", F_ARRAY, .refine = config_refine_command },
    { "host", F_BOOL },
    { 0 },
};

int config_refine_answerer(jv *value, struct rts_err *err)
{
    if (json_has(*value, "command") != json_get_bool(*value, "host"))
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST, "needs either \"command\" or \"host\":true");
}

const struct field config_tool = {
    .type = F_OBJECT,
    .fields = tool_keys,
    .refine = config_refine_answerer,
};

/* An entry is an object, or only a name if its server is left to describe it. */
static struct tool resolve_tool(struct plan *plan, jv entry, enum tool_kind kind)
{
    jv spec = json_pick(entry, STR_LIST("name", "description", "parameters", "maxResultBytes"));
    return (struct tool){
        .name = json_str(entry) ?: json_get_str(entry, "name"),
        .kind = json_get_bool(entry, "host") ? TOOL_HOST : kind,
        .command = resolve_strings(plan, entry, "command"),
        .remote_name = json_get_str(entry, "remoteName") ?: json_str(entry) ?: json_get_str(entry, "name"),
        .spec = plan_keep_take(plan, spec),
    };
}

void resolve_tools(struct plan *plan, jv entries, enum tool_kind kind, tool_list *into)
{
    PLAN_LIST(plan, *into, json_len(entries));
    JSON_EACH(it, entries)
        into->items[it.index] = resolve_tool(plan, it.value, kind);
}
