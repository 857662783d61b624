/* The config's "tools" and "mcp" entries. */
#include "config/keys.h"

#include "chat/chat.h"

int config_refine_parameters(jv *schema, struct rts_err *err)
{
    const char *type = json_get_str(*schema, "type");
    if (type && !str_eq(type, "object"))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "type: must be \"object\", with each argument under \"properties\"");
    return chat_refine_schema(schema, err);
}

/* clang-format off */
#define TOOL_SPEC \
    { "name", F_STRING, .required = true, .refine = config_refine_name }, \
    { "description", F_TEXT, .required = true }, \
    { "parameters", F_OBJECT, .fallback = CONFIG_NO_PARAMETERS, .refine = config_refine_parameters }, \
    { "maxResultBytes", F_INT, .min = 1, .max = RTS_MAX_CONTEXT_JSON_BYTES }
/* clang-format on */

static const struct field tool_keys[] = {
    TOOL_SPEC,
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

static const struct field mcp_tool_keys[] = {
    TOOL_SPEC,
    { "remoteName", F_STRING, .min = 1, .max = 128 },
    { 0 },
};

const struct field config_mcp_tool = { .type = F_OBJECT, .fields = mcp_tool_keys };

static const struct field mcp_server_keys[] = {
    { "name", F_STRING, .required = true, .refine = config_refine_name },
    { "url", F_STRING, .required = true, .refine = config_refine_url },
    { "apiKey", F_ANY, .refine = config_refine_secret },
    { "apiKeyHeader", F_STRING, .refine = config_refine_header_name },
    { "proxy", F_STRING, .refine = config_refine_url },
    { "proxyAuth", F_ANY, .refine = config_refine_secret },
    { "tools", F_ARRAY, .item = &config_mcp_tool, .fallback = "[]",
      .refine = config_refine_unique },
    { 0 },
};

const struct field config_mcp_server = { .type = F_OBJECT, .fields = mcp_server_keys };
