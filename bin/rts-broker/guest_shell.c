/*
 * The shell tool. It applies the rules, gets approval, and starts a sandbox and a proxy for one
 * command.
 */
#include "guest.h"

#include "bounds.h"

#include "launch/exec.h"
#include "plan/offer.h"

#include <inttypes.h>
#include <sys/param.h>

static void add_rules(const struct shell_plan *shell, struct strv *argv)
{
    strv_add(argv, "rts-exec");
    guest_add_each(argv, "--allow", shell->allow);
    guest_add_each(argv, "--allow-exact", shell->allow_exact);
    guest_add_each(argv, "--allow-regex", shell->allow_regex);
    guest_add_each(argv, "--deny", shell->deny);
    guest_add_each(argv, "--waive", shell->waive);
}

static void add_sandbox(const struct plan *plan, struct strv *argv)
{
    STRV_ADD(argv, "--at", GUEST_MOUNT);
    struct sandbox_plan sandbox = plan->shell.sandbox;
    sandbox.require = sandbox.require ?: "cgroup";
    exec_add_sandbox(plan, &sandbox, argv);
    guest_add_each(argv, "--env", plan->shell.env);
    strv_addf(argv, "--max-output-bytes=%ld", RTS_GUEST_RESULT_JSON_BYTES);
}

/* The command must end before its call does, or the model would get none of its output. */
static void add_timeouts(const struct plan *plan, deadline_t deadline, struct strv *argv)
{
    int64_t left = deadline_left_ms(deadline);
    int64_t margin =
        str_eq(plan->driver, "bwrap") ? BROKER_SHELL_MARGIN_MS : BROKER_CONTAINER_MARGIN_MS;
    int64_t most = MAX(1, MIN(plan->shell.max_timeout_ms, left - MIN(margin, left / 2)));
    strv_addf(argv, "--max-timeout-ms=%" PRId64, most);
    strv_addf(argv, "--default-timeout-ms=%" PRId64, MIN(plan->shell.default_timeout_ms, most));
}

static int get_approval(struct call *call, jv input, struct rts_err *err)
{
    const struct shell_plan *shell = &call->monitor->plan->shell;
    if (!shell->needs_approval)
        return 0;
    AUTO_STRV argv = { 0 };
    add_rules(shell, &argv);
    strv_add(&argv, "--check");
    JV_AUTO verdict = jv_invalid();
    if (guest_run(&argv, input, call->deadline, &verdict, err) < 0)
        return -1;
    return json_get_bool(verdict, "needsApproval") ? guest_approve(call, input, err) : 0;
}

/*
 * A monitor is told only the rules of its own channel. With none, a proxy would refuse everything.
 */
static int start_proxy(const struct call *call, struct broker *proxy, struct strv *argv,
                       struct rts_err *err)
{
    const struct plan *plan = call->monitor->plan;
    struct broker_order order = { plan, &egress_job, .deadline = call->deadline,
                                  .trace_id = call->monitor->trace_id };
    return plan->egress.rules.len > 0 ? exec_add_proxy(order, proxy, argv, err) : 0;
}

int guest_shell(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    const struct plan *plan = call->monitor->plan;
    AUTO_STRV argv = { 0 };
    add_rules(&plan->shell, &argv);
    if (get_approval(call, input, err) < 0 || guest_add_folder(call->monitor, &argv, err) < 0)
        return -1;
    strv_add(&argv, "--approve");
    add_sandbox(plan, &argv);
    add_timeouts(plan, call->deadline, &argv);

    AUTO_BROKER proxy = { 0 };
    JV_AUTO result = jv_invalid();
    if (start_proxy(call, &proxy, &argv, err) < 0 ||
        guest_run(&argv, input, call->deadline, &result, err) < 0)
        return -1;
    JV_AUTO shown = json_pick(
        result, STR_LIST("exitCode", "stdout", "stderr", "timedOut", "aborted", "limit", "note"));
    json_replace_take(ret, json_dumped(shown));
    return 0;
}

int guest_check_shell(const struct plan *plan, struct rts_err *err)
{
    AUTO_STRV argv = { 0 };
    add_rules(&plan->shell, &argv);
    strv_add(&argv, "--describe");
    JV_AUTO specs = jv_invalid();
    if (guest_run(&argv, jv_null(), deadline_in(plan->job.call_timeout_ms), &specs, err) < 0)
        return rts_blame(err, RTS_BAD_CONFIG, "shell");
    egress_warn_of_rules(plan, err);
    return 0;
}
