/* Checks and resolves MCP servers, which have one shape for sealed turns, prechecks and Pi. */
#include "plan/keys.h"
#include "plan/resolve.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum { MAX_NAME_CHARS = 100, MAX_REMOTE_NAME_CHARS = 128, MAX_HEADERS = 32 };
/* With "mcp_", a server's index and "_" in front, this is the longest that model APIs take. */
enum { MAX_KNOWN_NAME_CHARS = 56 };

/* clang-format off */
#define REMOTE_NAME F_STRING, .min = 1, .max = MAX_REMOTE_NAME_CHARS
/* clang-format on */

static const struct field described_keys[] = {
    CONFIG_TOOL_KEYS,
    { "remoteName", REMOTE_NAME },
    { 0 },
};

static const struct field pinned_keys[] = {
    { "name", F_STRING, .required = true, .refine = config_refine_name },
    { "maxResultBytes", F_INT, .min = 1, .max = RTS_MAX_CONTEXT_JSON_BYTES },
    { "remoteName", REMOTE_NAME },
    { 0 },
};

int plan_check_mcp_tool(jv *entry, struct rts_err *err)
{
    if (json_kind(*entry) != JSON_OBJECT)
        return field_check(*entry, &(struct field){ NULL, REMOTE_NAME }, entry, err);
    bool is_described = false;
    JSON_EACH(it, *entry)
        is_described |= !str_in(json_str(it.key), STR_LIST("name", "maxResultBytes", "remoteName"));
    return fields_check(*entry, is_described ? described_keys : pinned_keys, entry, err);
}

static const struct field tool = { .type = F_ANY, .refine = plan_check_mcp_tool };

/* clang-format off */
#define SERVER_KEYS \
    { "name", F_STRING, .required = true, .min = 1, .max = MAX_NAME_CHARS, \
      .refine = config_refine_word }, \
    { "tools", F_ARRAY, .item = &tool, .fallback = "[]" }
/* clang-format on */

static int refine_header_value(jv *value, struct rts_err *err)
{
    json_replace_take(value, json_string(text_trim(json_text(*value))));
    return field_require(json_text(*value).len > 0 && text_is_printable(json_text(*value)),
                         "must be one line of printable ASCII", err);
}

static const struct field header = { .type = F_STRING,
                                     .max = KIB(4),
                                     .refine = refine_header_value };

static const struct field url_keys[] = {
    SERVER_KEYS,
    { "url", F_STRING, .required = true, .refine = config_refine_url },
    { "headers", F_OBJECT, .max = MAX_HEADERS, .item = &header, .refine = config_refine_headers },
    { "apiKey", F_ANY, .refine = config_refine_secret },
    { "apiKeyHeader", F_STRING, .refine = config_refine_header_name },
    { "proxy", F_STRING, .refine = config_refine_url },
    { "proxyAuth", F_ANY, .refine = config_refine_secret },
    /* The names that prechecks and Pi first had for "apiKey" and "apiKeyHeader". */
    { "token", F_ANY, .refine = config_refine_secret },
    { "tokenHeader", F_STRING, .refine = config_refine_header_name },
    { 0 },
};

static const char *key_header_of(jv server)
{
    return json_get_str(server, "tokenHeader") ?: json_get_str(server, "apiKeyHeader");
}

static int check_url_server(jv server, struct rts_err *err)
{
    if ((json_has(server, "token") && json_has(server, "apiKey")) ||
        (json_has(server, "tokenHeader") && json_has(server, "apiKeyHeader")))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "\"token\" and \"tokenHeader\" are older names for \"apiKey\" and "
                        "\"apiKeyHeader\"; keep one of each");
    JSON_EACH(it, json_peek(server, "headers")) {
        AUTO_FREE char *name = xstrdup(json_str(it.key));
        text_lower_ascii(name);
        if (str_eq(name, "authorization") || strcasecmp(name, key_header_of(server) ?: "") == 0)
            return rts_fail(err, RTS_BAD_REQUEST,
                            "headers: %s carries a key, which the config must not hold; say in "
                            "\"apiKey\" where the key is",
                            name);
        if (str_in(name, STR_LIST("accept", "accept-encoding", "content-type", "last-event-id")) ||
            str_after(name, "mcp-"))
            return rts_fail(err, RTS_BAD_REQUEST, "headers: cannot set %s, which rts decides",
                            name);
    }
    return 0;
}

static int refine_variable(jv *value, struct rts_err *err)
{
    static const struct field plain = { .type = F_STRING, .max = KIB(8) };
    return json_kind(*value) == JSON_OBJECT ? config_refine_secret(value, err)
                                            : field_check(*value, &plain, value, err);
}

/* rts-exec would take what follows ":/" for the place inside the sandbox. */
static int refine_mount(jv *value, struct rts_err *err)
{
    return config_refine_path(value, err)
               ?: field_require(!strstr(json_str(*value), ":/"),
                                "must be one path, which the server sees under the same name", err);
}

/* A list stands for the section's "rules". */
static int refine_egress(jv *value, struct rts_err *err)
{
    if (json_kind(*value) == JSON_ARRAY)
        json_replace_take(value, JSON_OBJECT_OF("rules", *value));
    if (fields_check(*value, config_egress_keys, value, err) < 0)
        return -1;
    JSON_EACH(rule, json_peek(*value, "rules"))
        JSON_EACH(it, json_peek(rule.value, "headers"))
            if (json_has(it.value, "host"))
                return rts_fail(err, RTS_BAD_REQUEST,
                                "rules[%zu].headers.%s: a server's proxy cannot ask the host; use "
                                "\"env\", \"file\" or \"command\"",
                                rule.index, json_str(it.key));
    return 0;
}

/* The server has no shell and another home, so ~/ must be expanded here, as it is in "mounts". */
static int refine_command(jv *value, struct rts_err *err)
{
    JV_AUTO expanded = jv_array();
    JSON_EACH(it, *value) {
        JV_AUTO word = jv_copy(it.value);
        if (str_after(json_str(word), "~/") && config_refine_path(&word, err) < 0)
            return -1;
        json_push(&expanded, word);
    }
    json_replace_take(value, json_take(&expanded));
    return config_refine_command(value, err);
}

static const struct field variable = { .type = F_ANY, .refine = refine_variable };
static const struct field mount = { .type = F_STRING, .refine = refine_mount };

static const struct field command_keys[] = {
    SERVER_KEYS,
    { "command", F_ARRAY, .required = true, .refine = refine_command },
    { "mounts", F_ARRAY, .max = 64, .item = &mount },
    { "env", F_OBJECT, .item = &variable, .refine = config_refine_variables },
    { "egress", F_ANY, .refine = refine_egress },
    { "image", F_STRING, .refine = config_refine_image },
    { "limits", F_OBJECT, .fields = config_exec_limits, .fallback = "{}" },
    { 0 },
};

/* Other clients' configs have the program in "command", and its arguments in "args". */
static int join_args(jv *server, struct rts_err *err)
{
    jv args = json_peek(*server, "args");
    struct span program = json_get_text(*server, "command");
    if (jv_is_valid(args) ? json_kind(args) != JSON_ARRAY : span_find(program, span_of(" ")) != 0)
        return rts_fail(err, RTS_BAD_REQUEST,
                        "command: must be one list of the program and its arguments, such as "
                        "[\"node\", \"/opt/server.js\"], or a program with a list in \"args\"");
    jv command = jv_array();
    json_push(&command, program);
    JSON_EACH(it, args)
        json_push(&command, it.value);
    json_set_take(server, "command", command);
    json_delete(server, "args");
    return 0;
}

static int refine_server(jv *server, struct rts_err *err)
{
    if (json_has(*server, "url") == json_has(*server, "command"))
        return rts_fail(err, RTS_BAD_REQUEST, "needs either \"url\" or \"command\"");
    if (json_has(*server, "url"))
        return fields_check(*server, url_keys, server, err) ?: check_url_server(*server, err);
    if (json_has_kind(*server, "command", JSON_STRING) && join_args(server, err) < 0)
        return -1;
    return fields_check(*server, command_keys, server, err);
}

const struct field config_mcp_server = { .type = F_OBJECT, .refine = refine_server };

int config_refine_servers(jv *value, struct rts_err *err)
{
    size_t commands = 0;
    JSON_EACH(it, *value)
        commands += json_has(it.value, "command");
    if (commands > RTS_MAX_SERVER_COMMANDS)
        return rts_fail(err, RTS_TOO_LARGE, "at most %d servers may have a command",
                        RTS_MAX_SERVER_COMMANDS);
    return config_refine_unique(value, err);
}

/* A bare name as an entry, under the name that a sealed turn's model knows. */
static jv sealed_entry(jv entry)
{
    if (!json_str(entry))
        return jv_copy(entry);
    AUTO_BUF name = { 0 };
    for (const char *c = json_str(entry); *c && name.len < MAX_KNOWN_NAME_CHARS; c++)
        if ((*c & 0xC0) != 0x80) /* one _ for a character of several bytes */
            buf_add_char(&name, (char)(strchr(ALPHABET_ALNUM, *c) ? tolower(*c) : '_'));
    return JSON_OBJECT_OF("name", buf_span(&name), "remoteName", entry);
}

static jv sealed_entries(jv server)
{
    jv entries = jv_array();
    JSON_EACH(it, json_peek(server, "tools"))
        json_push_take(&entries, sealed_entry(it.value));
    return entries;
}

int config_refine_sealed_servers(jv *value, struct rts_err *err)
{
    JSON_EACH(it, *value) {
        JV_AUTO entries = sealed_entries(it.value);
        if (config_refine_unique(&entries, err) < 0)
            return rts_context(err, "%s: tools", json_get_str(it.value, "name"));
    }
    return config_refine_servers(value, err);
}

static int check_command_server(const struct plan *plan, const struct mcp_server *server,
                                struct rts_err *err)
{
    if (!str_eq(plan->driver, "bwrap") && !server->sandbox.image)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "image: is missing; under %s a server needs an image that can run it",
                        plan->driver);
    AUTO_STRV private = { 0 };
    config_private_paths(plan, &private);
    for (const char *const *each = strv_list(&private); *each; each++) {
        AUTO_FREE char *hidden = path_resolve(*each);
        /* The config holds no key, and /usr/local/etc is a usual place for it. */
        if (str_eq(plan->driver, "bwrap") && path_within(hidden, "/usr") &&
            !str_eq(*each, plan->file.path))
            return rts_fail(err, RTS_BAD_CONFIG,
                            "would see %s, which is private, among the system's programs; move it "
                            "out of /usr",
                            *each);
        for (const char *const *path = server->mounts; str_first(path); path++) {
            AUTO_FREE char *shown = path_resolve(*path);
            if (path_within(hidden, shown) || path_within(shown, hidden))
                return rts_fail(err, RTS_BAD_CONFIG,
                                "mounts: %s would show the server %s, which is private", *path,
                                *each);
        }
    }
    return 0;
}

static int check_job(const struct plan *plan, const struct job *job, struct rts_err *err)
{
    LIST_EACH(server, job->servers)
        if (server->command && check_command_server(plan, server, err) < 0)
            return rts_context(err, "the MCP server %s", server->endpoint.server);
    return 0;
}

int config_check_servers(const struct plan *plan, struct rts_err *err)
{
    LIST_EACH(job, plan->pi.profiles)
        if (check_job(plan, job, err) < 0)
            return -1;
    return check_job(plan, &plan->job, err) ?: check_job(plan, &plan->precheck.job, err);
}

static struct endpoint resolve_endpoint(struct plan *plan, jv entry)
{
    jv lines = jv_array();
    JSON_EACH(it, json_peek(entry, "headers"))
        json_push_take(&lines, json_format("%s: %s", json_str(it.key), json_str(it.value)));
    jv holder = plan_keep_take(plan, JSON_OBJECT_OF("headers", json_give(lines)));
    return (struct endpoint){
        .server = json_get_str(entry, "name"),
        .url = json_get_str(entry, "url"),
        .headers = resolve_strings(plan, holder, "headers"),
        .key =
            resolve_secret(plan, json_peek(entry, json_has(entry, "token") ? "token" : "apiKey")),
        .key_header = key_header_of(entry),
        .proxy = json_get_str(entry, "proxy"),
        .proxy_login = resolve_secret(plan, json_peek(entry, "proxyAuth")),
        .ca_file = plan->ca_file,
        .url_setting = "url",
        .key_setting = "the server's key",
    };
}

void resolve_servers(struct plan *plan, jv entries, bool allows_http, struct job *into)
{
    bool is_sealed = into->kind == JOB_TURN;
    PLAN_LIST(plan, into->servers, json_len(entries));
    JSON_EACH(it, entries) {
        struct mcp_server *server = &into->servers.items[it.index];
        *server = (struct mcp_server){
            .endpoint = resolve_endpoint(plan, it.value),
            .address = json_peek(it.value, json_has(it.value, "url") ? "url" : "command"),
            .command = resolve_strings(plan, it.value, "command"),
            .mounts = resolve_strings(plan, it.value, "mounts"),
            .sandbox = resolve_sandbox(plan, it.value),
            .egress = json_peek(it.value, "egress"),
        };
        server->endpoint.allows_http = allows_http;
        server->endpoint.http_setting = is_sealed ? "allowHttp" : "allowHttpMcp";
        PLAN_LIST(plan, server->env, json_len(json_peek(it.value, "env")));
        JSON_EACH(each, json_peek(it.value, "env"))
            server->env.items[each.index] =
                (struct server_variable){ json_str(each.key), json_str(each.value),
                                          resolve_secret(plan, each.value) };
        jv tools = is_sealed ? plan_keep_take(plan, sealed_entries(it.value))
                             : json_peek(it.value, "tools");
        resolve_tools(plan, tools, TOOL_MCP, &server->tools);
    }
}

bool job_has_commands(const struct job *job)
{
    LIST_EACH(server, job->servers)
        if (server->command)
            return true;
    return false;
}

bool server_has_pins(const struct mcp_server *server)
{
    LIST_EACH(each, server->tools)
        if (tool_is_pinned(each))
            return true;
    return false;
}

bool job_has_pins(const struct job *job)
{
    LIST_EACH(server, job->servers)
        if (server_has_pins(server))
            return true;
    return false;
}

const struct mcp_server *job_find_server(const struct job *job, const char *name)
{
    LIST_EACH(server, job->servers)
        if (str_eq(server->endpoint.server, name))
            return server;
    return NULL;
}
