/* Turns a part of the plan into flags of rts-exec. */
#include "launch/exec.h"

#include "sandbox/sandbox.h"
#include "secret/secret.h"

#include <inttypes.h>

void exec_add_sandbox(const struct plan *plan, const struct sandbox_plan *sandbox,
                      struct strv *argv)
{
    STRV_ADD(argv, "--driver", plan->driver, "--run-root", plan->run_root);
    if (!str_eq(plan->driver, "bwrap"))
        strv_addf(argv, "--image=%s", sandbox->image);
    strv_addf(argv, "--memory-mb=%" PRId64, sandbox->memory_mb);
    strv_addf(argv, "--cpus=%g", sandbox->cpus);
    strv_addf(argv, "--pids=%" PRId64, sandbox->pids);
    strv_addf(argv, "--open-files=%" PRId64, sandbox->open_files);
    if (str_eq(sandbox->require, "cgroup"))
        strv_add(argv, "--require-cgroup");
    /* The last setting of a variable wins, so a TZ that the operator has set overrides this one. */
    strv_addf(argv, "--env=TZ=%s", plan->time_zone);
}

int exec_add_proxy(struct broker_order order, struct broker *proxy, struct strv *argv,
                   struct rts_err *err)
{
    AUTO_STRV variables = { 0 };
    plan_secret_variables(order.plan, order.job, &variables);
    AUTO_CLOSE int keys = secret_stash(strv_list(&variables));
    order.keys = keys;
    if (broker_start(&order, NULL, proxy, err) < 0)
        return -1;
    STRV_ADD(argv, "--egress", proxy->socket_path);
    return 0;
}

void exec_environment(struct strv *env)
{
    proc_minimal_env(env);
    proc_inherit_env(env, SANDBOX_ENGINE_VARIABLES);
    proc_inherit_env(env, STR_LIST("LD_LIBRARY_PATH"));
}
