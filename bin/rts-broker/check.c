/* rts-broker --check: finds what would fail, before a guest does. It sends nothing. */
#include "commands.h"
#include "guest.h"
#include "routes.h"
#include "serve/monitor.h"
#include "serve/upstream.h"

#include "audit/audit.h"
#include "proc/proc.h"

/* Every "command" in the config, whether a tool's or a secret's. */
static int check_commands(jv value, struct rts_err *err)
{
    const char *name = json_str(json_at(json_peek(value, "command"), 0));
    AUTO_FREE char *found = name ? proc_find(name) : NULL;
    if (name && !found)
        return rts_fail(err, RTS_BAD_CONFIG, "command: uid %u cannot run %s", geteuid(), name);
    JSON_EACH(it, value) {
        const char *key = json_str(it.key);
        if (!str_in(key, STR_LIST("parameters", "modelParams")) &&
            check_commands(it.value, err) < 0)
            return key ? rts_context(err, "%s", key) : rts_context(err, "item %zu", it.index);
    }
    return 0;
}

static int check_precheck(jv config, struct rts_err *err)
{
    jv section = json_peek(config, "precheck");
    bool allow_http = json_get_bool(config, "allowHttp") || json_get_bool(section, "allowHttpMcp");
    JSON_EACH(it, json_peek(section, "servers"))
        if (upstream_check_with(it.value, "url", allow_http, "allowHttpMcp", err) < 0)
            return rts_context(err, "precheck.servers[%zu]", it.index);
    return 0;
}

int command_check(jv config, jv *reply, struct rts_err *err)
{
    /* Whether there will be a host is for the turn to say. */
    struct grant grant = { mode_named("turn"), config, .deadline = NO_DEADLINE, .host = true };
    AUTO_MONITOR monitor = { .grant = &grant };
    if ((json_has(config, "model") && monitor_check(&monitor, err) < 0) ||
        check_precheck(config, err) < 0 || check_commands(config, err) < 0 ||
        audit_check(config, err) < 0)
        return -1;
    struct call call = monitor_call(&monitor, config);
    if (json_has(config, "shell") && guest_check_shell(&call, err) < 0)
        return -1;
    json_set(reply, "ok", jv_true());
    json_set(reply, "config", config);
    return 0;
}
