/*
 * rts-broker --list-tools and --accept-tools: a server's tools as entries for the config, and how
 * they differ from their pins. Distrusts each of them.
 */
#include "bounds.h"
#include "commands.h"
#include "mcp.h"

#include "conversation/chat.h"
#include "monitor/monitor.h"
#include "store/pins.h"

#include <ctype.h>

/* "findPages" and "find-pages" both become "find_pages". */
static void make_stem(const char *remote, struct buf *stem)
{
    bool is_new_word = false;
    for (const unsigned char *c = (const unsigned char *)remote; *c; c++) {
        is_new_word |= !isalnum(*c) || (stem->len > 0 && isupper(*c) && islower(c[-1]));
        if (!isalnum(*c))
            continue;
        if (stem->len == 0)
            buf_add_str(stem, isdigit(*c) ? "tool_" : "");
        else if (is_new_word)
            buf_add_char(stem, '_');
        buf_add_char(stem, (char)tolower(*c));
        is_new_word = false;
    }
    buf_add_str(stem, stem->len == 0 ? "tool" : "");
}

/* A legal name that is not a key of `taken`. */
static char *choose_name(const char *remote, jv taken)
{
    if (chat_is_name(remote, RTS_MAX_NAME_CHARS))
        return xstrdup(remote);
    AUTO_BUF stem = { 0 };
    make_stem(remote, &stem);
    for (int n = 1;; n++) {
        AUTO_FREE char *suffix = n == 1 ? xstrdup("") : xasprintf("_%d", n);
        int room = RTS_MAX_NAME_CHARS - (int)strlen(suffix);
        AUTO_FREE char *name = xasprintf("%.*s%s", room, buf_str(&stem), suffix);
        if (!json_has(taken, name))
            return str_take(&name);
    }
}

/* A tool that the config would refuse is left out, so that the rest can be pasted as they are. */
static void add_entry(jv *entries, jv tool, jv *taken, struct rts_err *err)
{
    const char *remote = json_get_str(tool, "name");
    AUTO_FREE char *name = choose_name(remote, *taken);
    json_set(taken, name, jv_true());
    JV_AUTO entry = JSON_OBJECT_OF("name", name, "remoteName", remote);
    struct rts_err why = { 0 };
    if (mcp_complete_entry(&entry, tool, &why) < 0)
        rts_warn(err, "%s was left out: %s", name, why.message);
    else
        json_push(entries, entry);
}

static jv as_entries(jv catalog, struct rts_err *err)
{
    jv entries = jv_array();
    JV_AUTO taken = jv_object();
    JSON_EACH(it, catalog)
        json_set(&taken, json_get_str(it.value, "name"), jv_true());
    JSON_EACH(it, catalog)
        add_entry(&entries, it.value, &taken, err);
    if (json_size(entries) > RTS_MAX_TOOLS_JSON_BYTES || json_len(entries) > RTS_MAX_TOOLS)
        rts_warn(err, "a config has room for %d tools and %ld bytes of them; choose among these",
                 RTS_MAX_TOOLS, RTS_MAX_TOOLS_JSON_BYTES);
    return entries;
}

/* What the operator has named, and what has been learnt of it. */
struct target {
    const struct plan *plan;
    const struct job *job;
    const struct mcp_server *server;
    jv catalog;
    jv changes; /* [{name, pinned, now}] */
};

static void target_free(struct target *target)
{
    jv_free(target->catalog);
    jv_free(target->changes);
}

static void look_in(const struct job *job, const char *name, struct target *target)
{
    if (!target->server && (target->server = job_find_server(job, name)))
        target->job = job;
}

static int find_server(struct plan *plan, const char *wanted, struct target *ret,
                       struct rts_err *err)
{
    bool is_url = strstr(wanted, "://");
    if (is_url && plan_use_server(plan, wanted, err) < 0)
        return rts_blame(err, RTS_USAGE, "--list-tools");
    ret->plan = plan;
    look_in(&plan->job, is_url ? plan->job.servers.items->endpoint.server : wanted, ret);
    LIST_EACH(job, plan->pi.profiles)
        look_in(job, str_after(wanted, "pi:") ?: wanted, ret);
    look_in(&plan->precheck.job, str_after(wanted, "precheck:") ?: wanted, ret);
    if (!ret->server)
        return rts_fail(err, RTS_USAGE, "needs a URL, or the name of a server in the config");
    return ret->server->command ? 0 : upstream_check(&ret->server->endpoint, err);
}

static int ask_server(struct target *target, struct rts_err *err)
{
    const struct mcp_server *server = target->server;
    struct grant grant = { .max_answer_bytes = RTS_MAX_BROKER_ANSWER_BYTES };
    AUTO_MONITOR monitor = monitor_make(
        &(struct broker_order){ target->plan, target->job, .deadline = NO_DEADLINE }, &grant);
    struct call call = { &monitor, deadline_in(target->plan->job.call_timeout_ms) };
    int r = call_list_tools(&call, server, &target->catalog, err);
    monitor_end_sessions(&monitor);
    if (r < 0 && err->status == 401 && server->endpoint.key.source == SECRET_NONE)
        return rts_context(err, "the server wants a key; put it in the config's \"mcp\" with an "
                                "\"apiKey\", and give its name here");
    return r;
}

/* No model is told of a precheck's tools, so they have no pins. */
static bool has_pin(const struct target *target, const struct tool *tool)
{
    return tool_is_pinned(tool) && target->job->kind != JOB_PRECHECK;
}

static int find_changes(struct target *target, struct rts_err *err)
{
    JV_AUTO pins = jv_invalid();
    if (job_has_pins(target->job) && pins_read(target->plan, target->server, &pins, err) < 0)
        return -1;
    target->changes = jv_array();
    LIST_EACH(tool, target->server->tools) {
        jv pinned = json_peek(pins, tool->remote_name);
        jv now = json_find(target->catalog, "name", tool->remote_name);
        if (has_pin(target, tool) && jv_is_valid(pinned) && jv_is_valid(now) &&
            !json_equal(pinned, now))
            json_push_take(&target->changes,
                           JSON_OBJECT_OF("name", tool->remote_name, "pinned", pinned, "now", now));
    }
    return 0;
}

static jv digest_changes(const struct target *target)
{
    JV_AUTO text = json_dumped(target->changes);
    return json_format("%.32s", digest_of(json_text(text)).hex);
}

int command_list_tools(struct plan *plan, const char *wanted, jv *reply, struct rts_err *err)
{
    CLEANUP(target_free) struct target target = { 0 };
    if (find_server(plan, wanted, &target, err) < 0 || ask_server(&target, err) < 0 ||
        find_changes(&target, err) < 0)
        return -1;
    JV_AUTO entries = as_entries(target.catalog, err);
    JV_AUTO missing = jv_invalid();
    LIST_EACH(tool, target.server->tools)
        if (!jv_is_valid(json_find(target.catalog, "name", tool->remote_name)))
            json_push(&missing, tool->remote_name);
    json_replace_take(reply, JSON_OBJECT_OF("ok", jv_true(), "tools", entries, "missing", missing));
    if (json_len(target.changes) > 0) {
        json_set(reply, "changed", target.changes);
        json_set_take(reply, "digest", digest_changes(&target));
    }
    return 0;
}

static bool needs_host(const struct mcp_server *server)
{
    bool needs = server->endpoint.key.source == SECRET_HOST ||
                 server->endpoint.proxy_login.source == SECRET_HOST;
    LIST_EACH(variable, server->env)
        needs |= variable->secret.source == SECRET_HOST;
    return needs;
}

int command_accept_tools(struct plan *plan, const char *wanted, const char *digest, jv *reply,
                         struct rts_err *err)
{
    CLEANUP(target_free) struct target target = { 0 };
    if (find_server(plan, wanted, &target, err) < 0)
        return -1;
    if (needs_host(target.server))
        rts_warn(err, "only your bot has this server's key, so the pins are removed, and the next "
                      "turn pins whatever the server says then");
    else if (ask_server(&target, err) < 0)
        return -1;
    if (find_changes(&target, err) < 0)
        return -1;
    JV_AUTO present = digest_changes(&target);
    if (digest && !str_eq(digest, json_str(present)))
        return rts_fail(
            err, RTS_REFUSED,
            "the changes are no longer those that have this digest; look at them again");

    JV_AUTO pins = jv_object();
    JV_AUTO names = jv_array();
    LIST_EACH(tool, target.server->tools) {
        jv now = json_find(target.catalog, "name", tool->remote_name);
        if (has_pin(&target, tool))
            json_set(&pins, tool->remote_name, needs_host(target.server) ? jv_null() : now);
        if (has_pin(&target, tool) && jv_is_valid(now))
            json_push(&names, tool->remote_name);
    }
    if (json_len(pins) > 0 && pins_write(plan, target.server, pins_replace, pins, &pins, err) < 0)
        return -1;
    json_replace_take(reply,
                      JSON_OBJECT_OF("ok", jv_true(), "pinned", names, "changed", target.changes));
    return 0;
}
