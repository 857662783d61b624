/* rts-egress: an HTTP proxy that reaches only listed hosts, and adds their credentials. */
#include "listener.h"
#include "supervisor.h"

#include "audit/audit.h"
#include "cli/cli.h"
#include "cli/plan.h"
#include "launch/order.h"
#include "secret/secret.h"
#include "json/result.h"

#include <fcntl.h>

static struct {
    struct config_options config;
    const char *socket, *listen, *channel;
    struct strv clients;
    bool host, attached, for_exec;
} options;

static const struct cli_option option_table[] = {
    CONFIG_OPTIONS(options.config),
    { "socket", "PATH", "listen on a Unix socket", .string = &options.socket },
    { "listen", "ADDRESS[:PORT]", "listen there, not on a free port of 127.0.0.1",
      .string = &options.listen },
    { "clients", "CIDR", "serve only these peers; may be repeated", .list = &options.clients },
    { "channel", "KEY", "serve a guest: only the rules that list this channel",
      .string = &options.channel },
    { "host", NULL, "ask the spawning program for {\"host\":true} secrets", .flag = &options.host },
    { "attached", NULL, "serve the rts program that started this one", .flag = &options.attached },
    { "for-exec", NULL, "serve rts-exec --allow-host, which started this one",
      .flag = &options.for_exec },
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-egress",
    .usage = "[OPTION]... [--socket PATH]\n[OPTION]... --listen ADDRESS[:PORT] [--clients CIDR]...",
    .about = "Be an HTTP proxy for the hosts in the config's \"egress\" section, until SIGTERM.\n"
             "/__broker/HOST/PATH goes to https://HOST/PATH with that host's credentials.",
    .options = option_table,
};

static void proxy_free(struct proxy *proxy)
{
    plan_free(&proxy->plan);
    address_policy_free(&proxy->clients);
}

static int read_options(struct proxy *proxy, struct rts_err *err)
{
    if (options.socket && (options.listen || options.clients.len > 0))
        return rts_fail(err, RTS_USAGE, "--socket cannot go with --listen or --clients");
    for (size_t i = 0; i < options.clients.len; i++)
        if (address_policy_allow(&proxy->clients, options.clients.items[i], err) < 0)
            return rts_blame(err, RTS_USAGE, "--clients");
    JV_AUTO channel = json_from_str(options.channel);
    if (options.channel && channel_refine(&channel, err) < 0)
        return rts_blame(err, RTS_USAGE, "--channel");
    proxy->host = options.host;
    if (options.host && cancel_watch(STDIN_FILENO, POLLRDHUP) < 0)
        return rts_fail(err, RTS_USAGE,
                        "--host needs stdin to be a pipe or a socket that stays open");
    return 0;
}

/* Reports mistakes in the rules at the start. Otherwise they would show only as 403s or 502s. */
static int check_rules(const struct proxy *proxy, struct rts_err *err)
{
    const struct egress_plan *egress = &proxy->plan.egress;
    bool allows_any = !options.channel && str_first(egress->allow);
    LIST_EACH(rule, egress->rules) {
        if (!egress_rule_is_for(rule, options.channel))
            continue;
        allows_any = true;
        const char *header = egress_rule_asks_host(rule);
        if (header && !proxy->host)
            return rts_fail(err, RTS_USAGE, "egress.rules[%td].headers.%s needs --host",
                            rule - egress->rules.items, header);
    }
    egress_warn_of_rules(&proxy->plan, err);
    if (!allows_any)
        rts_warn(err, "egress: %s, so every request will be refused",
                 options.channel ? "no rule lists this channel" : "no host is allowed");
    return 0;
}

static int announce(const struct listener *listener, struct rts_err *err)
{
    JV_AUTO result = JSON_OBJECT_OF("ok", jv_true());
    json_extend(&result, listener->description);
    result_add_warnings(&result, err);
    for (size_t i = 0; i < err->n_warnings; i++)
        cli_say("warning: %s", err->warnings[i]);
    err->n_warnings = 0;
    int r = json_write(STDOUT_FILENO, result, NO_DEADLINE);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot write to stdout") : 0;
}

/* Wipes the model's key and every other secret that none of this proxy's rules needs. */
static int keep_own_keys(const struct plan *plan, struct rts_err *err)
{
    AUTO_STRV own = { 0 };
    plan_secret_variables(plan, &egress_job, &own);
    AUTO_CLOSE int keys = secret_stash(strv_list(&own));
    secret_forget(plan);
    int r = keys < 0 ? keys : secret_unstash(keys, strv_list(&own));
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot set the keys aside") : 0;
}

static int serve_by_options(struct proxy *proxy, struct rts_err *err)
{
    if (read_options(proxy, err) < 0 ||
        cli_load_plan(&options.config, PLAN_ANY, &proxy->plan, err) < 0 ||
        check_rules(proxy, err) < 0 || audit_check(&proxy->plan, err) < 0)
        return -1;
    proxy->plan.request.caller.channel = options.channel;
    if (keep_own_keys(&proxy->plan, err) < 0)
        return -1;
    CLEANUP(listener_close) struct listener listener = { .fd = -1 };
    int r = options.socket ? listener_open_unix(options.socket, &listener, err)
                           : listener_open_tcp(options.listen ?: "127.0.0.1",
                                               options.clients.len > 0, &listener, err);
    return r < 0 || announce(&listener, err) < 0 ? -1 : supervisor_run(proxy, listener.fd, err);
}

static int serve_attached(struct proxy *proxy, struct rts_err *err)
{
    struct broker_order order;
    if (order_check_attached(err) < 0 || order_read(&proxy->plan, &order, err) < 0)
        return -1;
    proxy->turn = order.trace_id;
    proxy->deadline = order.deadline;
    int r = cancel_watch(ORDER_CONTROL_FD, POLLIN);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot watch the program that started this one");
    return supervisor_run(proxy, ORDER_PEER_FD, err);
}

/*
 * rts-exec gives us an "egress" section on stdin, and a socket as stderr, which it closes to end
 * us.
 */
static int serve_for_exec(struct proxy *proxy, struct rts_err *err)
{
    JV_AUTO section = jv_invalid();
    if (fcntl(STDIN_FILENO, F_GET_SEALS) < 0 || cancel_watch(STDERR_FILENO, POLLRDHUP) < 0)
        return rts_fail(err, RTS_USAGE, "--for-exec is for rts-exec");
    proxy->reports_refusals = true;
    return cli_read_request(RTS_MAX_CONFIG_BYTES, &section, err)
               ?: plan_make_proxy(section, &proxy->plan, err)
               ?: supervisor_run(proxy, ORDER_PEER_FD, err);
}

int main(int argc, char **argv)
{
    struct rts_err err = { 0 };
    CLEANUP(proxy_free)
    struct proxy proxy = { .deadline = NO_DEADLINE };
    int r = cli_start(&program, argc, argv, NULL, &err);
    if (r == 0)
        r = (options.attached   ? serve_attached
             : options.for_exec ? serve_for_exec
                                : serve_by_options)(&proxy, &err);
    return cli_finish(r, jv_invalid(), &err);
}
