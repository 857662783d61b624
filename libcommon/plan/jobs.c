/*
 * Decides what each broker is told of the plan, and which secrets it gets: those of its job alone.
 */
#include "plan/keys.h"
#include "plan/resolve.h"

const struct job egress_job = { JOB_EGRESS };

static const char *const *const settings_of[] = {
    [JOB_TURN] = STR_LIST("model", "modelUrl", "modelApi", "vision", "streaming", "fallbacks",
                          "apiKey", "apiKeyHeader", "tokenLimitField", "modelParams", "proxy",
                          "proxyAuth", "tools", "mcp", "docs", "files", "shell", "maxCalls",
                          "maxOutputTokens", "quotas", "prices", "workspaceRoot", "store"),
    [JOB_PRECHECK] = STR_LIST("precheck"),
    [JOB_PI] = STR_LIST("pi", "proxy", "proxyAuth", "quotas", "prices", "store"),
    [JOB_EGRESS] = STR_LIST(NULL),
    [JOB_STORE] = STR_LIST("store"),
};

/* A guest's proxy knows only the rules of the guest's channel. */
static jv egress_of_channel(const struct plan *plan)
{
    jv section = jv_copy(json_peek(plan->config, "egress"));
    JV_AUTO rules = jv_array();
    JSON_EACH(it, json_peek(section, "rules"))
        if (plan->request.caller.channel &&
            egress_rule_is_for(&plan->egress.rules.items[it.index], plan->request.caller.channel))
            json_push(&rules, it.value);
    json_delete(&section, "allow");
    json_set(&section, "rules", rules);
    return section;
}

/* A server's proxy knows only that server's rules, which become rules for the turn's channel. */
static jv egress_of_server(const struct mcp_server *server, const char *channel)
{
    jv section = jv_copy(server->egress);
    JV_AUTO given = jv_copy(json_peek(section, "rules"));
    JV_AUTO channels = channel ? json_from_strings(STR_LIST(channel)) : jv_invalid();
    JV_AUTO rules = jv_array();
    JSON_EACH(it, json_peek(section, "allow"))
        json_push_take(&given, JSON_OBJECT_OF("host", it.value));
    JSON_EACH(it, given)
        if (!json_has(it.value, "channels") ||
            json_contains(json_peek(it.value, "channels"), channel))
            json_push_take(&rules, json_with(jv_copy(it.value), "channels", jv_copy(channels)));
    json_delete(&section, "allow");
    json_set(&section, "rules", rules);
    return section;
}

static jv describe_request(const struct plan *plan)
{
    const struct turn_request *request = &plan->request;
    jv described = caller_json(&request->caller);
    JV_AUTO images = jv_array();
    LIST_EACH(image, request->images.list)
        json_push_take(
            &images, JSON_OBJECT_OF("type", image->type, "at", image->at, "length", image->length));
    json_set(&described, "images", images);
    json_set(&described, "stream", plan_shows_drafts(plan));
    return described;
}

jv plan_export(const struct plan *plan, const struct job *job)
{
    JV_AUTO config = json_pick(plan->config, STR_LIST("runRoot", "stateFile", "auditLog", "caFile",
                                                      "allowHttp", "timeZone", "quotaTimeZone",
                                                      "callTimeoutMs", "turnTimeoutMs", "driver"));
    JV_AUTO own = json_pick(plan->config, settings_of[job->kind]);
    json_extend(&config, own);
    const char *scope = config_find_override(plan->config, plan->request.caller.channel);
    jv override = json_peek(json_peek(plan->config, "channels"), scope);
    if (scope)
        json_set_take(&config, "channels",
                      JSON_OBJECT_OF(scope, json_give(json_pick(override, STR_LIST("quotas")))));
    if (job->server)
        json_set_take(&config, "egress",
                      egress_of_server(job->server, plan->request.caller.channel));
    else if (job->kind == JOB_EGRESS || (job->kind == JOB_TURN && plan->shell.enabled))
        json_set_take(&config, "egress", egress_of_channel(plan));
    return JSON_OBJECT_OF("config", config, "kind", (int64_t)job->kind, "profile", job->profile,
                          "caller", json_give(describe_request(plan)));
}

const struct job *plan_import(jv message, int image_file, struct plan *ret)
{
    *ret = (struct plan){ .config = jv_copy(json_peek(message, "config")) };
    resolve_request(ret, json_peek(message, "caller"), image_file);
    plan_resolve(ret);
    switch (json_get_int(message, "kind", JOB_TURN)) {
    case JOB_PRECHECK:
        return &ret->precheck.job;
    case JOB_PI:
        return plan_find_profile(ret, json_get_str(message, "profile"));
    case JOB_EGRESS:
        return &egress_job;
    default:
        return &ret->job;
    }
}

const struct job *plan_find_profile(const struct plan *plan, const char *name)
{
    LIST_EACH(job, plan->pi.profiles)
        if (str_eq(job->profile, name))
            return job;
    return NULL;
}

static void add_variable(struct secret secret, struct strv *into)
{
    if (secret.source == SECRET_ENV)
        strv_add(into, secret.where);
}

void plan_secret_variables(const struct plan *plan, const struct job *job, struct strv *into)
{
    if (!job || job->server) {
        config_find_secrets(job ? job->server->egress : plan->file.content, "env", into);
        return;
    }
    add_variable(job->model.endpoint.key, into);
    add_variable(job->model.endpoint.proxy_login, into);
    LIST_EACH(model, job->fallbacks) {
        add_variable(model->endpoint.key, into);
        add_variable(model->endpoint.proxy_login, into);
    }
    LIST_EACH(server, job->servers) {
        add_variable(server->endpoint.key, into);
        add_variable(server->endpoint.proxy_login, into);
        LIST_EACH(variable, server->env)
            add_variable(variable->secret, into);
        config_find_secrets(server->egress, "env", into);
    }
    /* A turn's broker starts the proxy for the guests' shell. */
    if (job->kind == JOB_EGRESS || (job->kind == JOB_TURN && plan->shell.enabled))
        LIST_EACH(rule, plan->egress.rules)
            LIST_EACH(header, rule->headers)
                if (egress_rule_is_for(rule, plan->request.caller.channel))
                    add_variable(header->secret, into);
}

void plan_turn_variables(const struct plan *plan, struct strv *into)
{
    jv config = plan->file.content;
    JV_AUTO own =
        json_pick(config, STR_LIST("apiKey", "proxyAuth", "fallbacks", "mcp", "channels"));
    config_find_secrets(own, "env", into);
    JSON_EACH(it, json_peek(json_peek(config, "egress"), "rules"))
        if (json_has(it.value, "channels"))
            config_find_secrets(it.value, "env", into);
}

static int each_command(jv value, plan_command_fn *visit, struct rts_err *err)
{
    const char *name = json_str(json_at(json_peek(value, "command"), 0));
    /* An MCP server's program is looked for inside its sandbox. */
    if (name && !json_has(value, "tools") && visit(name, err) < 0)
        return -1;
    JSON_EACH(it, value) {
        const char *key = json_str(it.key);
        if (!str_in(key, STR_LIST("parameters", "modelParams", "channels")) &&
            each_command(it.value, visit, err) < 0)
            return key ? rts_context(err, "%s", key) : rts_context(err, "item %zu", it.index);
    }
    return 0;
}

int plan_each_command(const struct plan *plan, plan_command_fn *visit, struct rts_err *err)
{
    return each_command(plan->config, visit, err);
}
