/* The config's "precheck" section. Its names are MCP's own, since no model's API must take them. */
#include "config/config.h"
#include "config/keys.h"

/* A name is looked up on PATH, as in a command. */
static int refine_runtime(jv *value, struct rts_err *err)
{
    return strchr(json_str(*value), '/') ? config_refine_path(value, err) : 0;
}

static const struct field tool = {
    .type = F_STRING,
    .min = 1,
    .max = 128,
    .refine = config_refine_dotted_word,
};

/* clang-format off */
#define SERVER_NAME { "name", F_STRING, .required = true, .min = 1, .max = 100, .refine = config_refine_word }
/* clang-format on */

static const struct field server_keys[] = {
    SERVER_NAME,
    { "url", F_STRING, .required = true, .refine = config_refine_url },
    { "tools", F_ARRAY, .required = true, .item = &tool },
    { "token", F_ANY, .refine = config_refine_secret },
    { "tokenHeader", F_STRING, .refine = config_refine_header_name },
    { "proxy", F_STRING, .refine = config_refine_url },
    { "proxyAuth", F_ANY, .refine = config_refine_secret },
    { 0 },
};

jv config_server_as_mcp(jv server)
{
    jv entry = json_pick(server, STR_LIST("name", "url", "tools", "proxy", "proxyAuth"));
    json_set(&entry, "apiKey", json_peek(server, "token"));
    json_set(&entry, "apiKeyHeader", json_peek(server, "tokenHeader"));
    return entry;
}

/* A request must not make us read a file or a variable, or run a command. */
static int refine_host_token(jv *value, struct rts_err *err)
{
    if (json_len(*value) == 1 && json_get_bool(*value, "host"))
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST, "in a request, can only be {\"host\":true}");
}

static const struct field requested_keys[] = {
    SERVER_NAME,
    { "url", F_STRING, .refine = config_refine_url },
    { "tools", F_ARRAY, .required = true, .item = &tool },
    { "token", F_ANY, .refine = refine_host_token },
    { 0 },
};

const struct field config_precheck_requested_server = {
    .type = F_OBJECT,
    .fields = requested_keys,
};

const struct field config_listed_server = { .type = F_OBJECT, .fields = server_keys };
static const struct field limits[] = { CONFIG_LIMITS(256, 32), { 0 } };

const struct field config_precheck_keys[] = {
    { "servers", F_ARRAY, .item = &config_listed_server, .fallback = "[]",
      .refine = config_refine_unique },
    { "allowHttpMcp", F_BOOL, .fallback = "false" },
    { "maxCalls", F_INT, .min = 1, .max = 100, .fallback = "16" },
    { "timeoutMs", F_INT, .min = 1, .max = RTS_MAX_PRECHECK_TIMEOUT_MS, .fallback = "60000" },
    { "runtime", F_STRING, .min = 1, .refine = refine_runtime },
    { "image", F_STRING, .refine = config_refine_image },
    { "entrypoint", F_ARRAY, .refine = config_refine_entrypoint },
    { "limits", F_OBJECT, .fields = limits, .fallback = "{}" },
    { 0 },
};
