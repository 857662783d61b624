/* The config's "precheck" section. Its names are MCP's own, since no model's API must take them. */
#include "plan/keys.h"
#include "plan/resolve.h"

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

/* A request must not make us read a file or a variable, or run a command. */
static int refine_host_token(jv *value, struct rts_err *err)
{
    if (json_len(*value) == 1 && json_get_bool(*value, "host"))
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST, "in a request, can only be {\"host\":true}");
}

static const struct field requested_keys[] = {
    { "name", F_STRING, .required = true, .min = 1, .max = 100, .refine = config_refine_word },
    { "url", F_STRING, .refine = config_refine_url },
    { "tools", F_ARRAY, .required = true, .item = &tool },
    { "token", F_ANY, .refine = refine_host_token },
    { 0 },
};

static const struct field requested_server = {
    .type = F_OBJECT,
    .fields = requested_keys,
};

static const struct field limits[] = { CONFIG_LIMITS(256, 32), { 0 } };

const struct field config_precheck_keys[] = {
    { "servers", F_ARRAY, .item = &config_mcp_server, .fallback = "[]",
      .refine = config_refine_servers },
    { "allowHttpMcp", F_BOOL, .fallback = "false" },
    { "maxCalls", F_INT, .min = 1, .max = 100, .fallback = "16" },
    { "timeoutMs", F_INT, .min = 1, .max = RTS_MAX_PRECHECK_TIMEOUT_MS, .fallback = "60000" },
    { "runtime", F_STRING, .min = 1, .refine = refine_runtime },
    { "image", F_STRING, .refine = config_refine_image },
    { "entrypoint", F_ARRAY, .refine = config_refine_entrypoint },
    { "limits", F_OBJECT, .fields = limits, .fallback = "{}" },
    { 0 },
};

/* An entry with its own URL takes nothing from the config, least of all the token. */
static jv grant_server(jv configured, jv requested)
{
    if (json_has(requested, "url"))
        return jv_copy(requested);
    jv server = jv_copy(json_find(configured, "name", json_get_str(requested, "name")));
    JV_AUTO in_both = jv_array();
    JSON_EACH(it, json_peek(server, "tools"))
        if (json_contains(json_peek(requested, "tools"),
                          json_str(it.value) ?: json_get_str(it.value, "name")))
            json_push(&in_both, it.value);
    json_set(&server, "tools", in_both);
    json_set(&server, "token", json_peek(requested, "token"));
    return server;
}

int config_narrow_precheck(jv *config, jv servers, bool from_host, struct rts_err *err)
{
    static const struct field list = { "servers", F_ARRAY, .item = &requested_server,
                                       .refine = config_refine_unique };
    JV_AUTO section = jv_copy(json_peek(*config, "precheck"));
    jv configured = json_peek(section, "servers");
    bool narrows = jv_is_valid(servers);
    JV_AUTO wanted = jv_copy(configured);
    JV_AUTO granted = jv_array();
    if (narrows && field_check(servers, &list, &wanted, err) < 0)
        return -1;
    JSON_EACH(it, wanted) {
        if (narrows && !from_host && (json_has(it.value, "url") || json_has(it.value, "token")))
            return rts_fail(err, RTS_BAD_REQUEST,
                            "servers[%zu]: may have a url or a token only under --host", it.index);
        JV_AUTO server = narrows ? grant_server(configured, it.value) : jv_copy(it.value);
        size_t tools = json_len(json_peek(server, "tools"));
        if (tools < json_len(json_peek(it.value, "tools")))
            rts_warn(err, "the config's precheck.servers does not grant every tool asked of %s",
                     json_get_str(it.value, "name"));
        if (tools > 0)
            json_push(&granted, server);
    }
    json_set(&section, "servers", granted);
    json_set(config, "precheck", section);
    return 0;
}

void resolve_precheck(struct plan *plan, jv section)
{
    plan->precheck = (struct precheck_plan){
        .job = { JOB_PRECHECK, .max_calls = json_get_int(section, "maxCalls", 0),
                 .call_timeout_ms = plan->job.call_timeout_ms },
        .runtime = json_get_str(section, "runtime"),
        .timeout_ms = json_get_int(section, "timeoutMs", 0),
        .sandbox = resolve_sandbox(plan, section),
    };
    resolve_servers(plan, json_peek(section, "servers"),
                    plan->job.model.endpoint.allows_http || json_get_bool(section, "allowHttpMcp"),
                    &plan->precheck.job);
}
