/* Building a sandbox's description from the plan. */
#include "sandbox/driver.h"

#include "base/file.h"
#include "plan/plan.h"

void sandbox_spec_init(struct sandbox_spec *spec, const char *driver, const char *run_root,
                       const struct sandbox_plan *planned)
{
    *spec = (struct sandbox_spec){
        .driver = driver,
        .installation = run_root,
        .image = planned->image,
        .limits = {
            .memory_mb = planned->memory_mb,
            .pids = planned->pids,
            .cpus = planned->cpus,
            .require_cgroup = str_eq(planned->require, "cgroup"),
        },
        .tmp_bytes = RTS_SANDBOX_TMP_BYTES,
    };
    if (planned->entrypoint)
        strv_extend(&spec->argv, planned->entrypoint);
}

void sandbox_spec_mount(struct sandbox_spec *spec, const char *source, const char *target,
                        bool writable)
{
    spec->mounts = xrealloc(spec->mounts, (spec->n_mounts + 1) * sizeof *spec->mounts);
    spec->mounts[spec->n_mounts++] =
        (struct sandbox_mount){ path_resolve(source), xstrdup(target), writable };
}

int sandbox_spec_mount_options(struct sandbox_spec *spec, const struct strv *list, bool writable,
                               struct rts_err *err)
{
    for (size_t i = 0; i < list->len; i++) {
        AUTO_FREE char *source = xstrdup(list->items[i]);
        char *colon = strstr(source, ":/");
        if (colon)
            *colon = '\0';
        AUTO_FREE char *real = realpath(source, NULL);
        if (!real)
            return rts_fail_errno(err, -errno, RTS_USAGE, "cannot mount %s as uid %u", source,
                                  geteuid());
        sandbox_spec_mount(spec, real, colon ? colon + 1 : real, writable);
    }
    return 0;
}

const struct sandbox_mount *sandbox_spec_find_mount(const struct sandbox_spec *spec,
                                                    const char *target)
{
    for (size_t i = 0; i < spec->n_mounts; i++)
        if (str_eq(spec->mounts[i].target, target))
            return &spec->mounts[i];
    return NULL;
}

void sandbox_spec_free(struct sandbox_spec *spec)
{
    for (size_t i = 0; i < spec->n_mounts; i++) {
        free(spec->mounts[i].source);
        free(spec->mounts[i].target);
    }
    free(spec->mounts);
    free(spec->name);
    free(spec->root);
    strv_free(&spec->files);
    strv_free(&spec->labels);
    strv_free(&spec->argv);
    strv_free(&spec->env);
    *spec = (struct sandbox_spec){ 0 };
}

int sandbox_spec_worker(struct sandbox_spec *spec, const struct plan *plan, const char *channel,
                        const char *socket_path, struct rts_err *err)
{
    sandbox_spec_init(spec, plan->driver, plan->run_root, &plan->sandbox);
    spec->name = xasprintf("roundtable-sandbox-%.16s", digest_of(span_of(channel)).hex);
    spec->image = spec->image ?: SANDBOX_WORKER_IMAGE;
    spec->protocol = SANDBOX_WORKER_PROTOCOL;
    AUTO_FREE char *broker_dir = path_parent(socket_path);
    sandbox_spec_mount(spec, broker_dir, SANDBOX_BROKER_DIR, false);

    const char *own_root = plan->worker_root;
    if (!str_eq(spec->driver, "bwrap")) {
        if (own_root && !plan->sandbox.image)
            return rts_fail(err, RTS_BAD_CONFIG, "workerRoot: is for bwrap; %s needs an \"image\"",
                            spec->driver);
        return 0;
    }
    spec->root = own_root ? path_resolve(own_root) : path_installed("libexec/rts/worker-root");
    spec->devices = own_root != NULL;
    if (spec->argv.len == 0)
        strv_add(&spec->argv, "/worker");

    /* A root that held our directories would show every channel to every guest. */
    const char *const places[][2] = { { "workspaceRoot", plan->workspace_root },
                                      { "runRoot", plan->run_root },
                                      { "stateFile", plan->state_file } };
    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        if (path_within(places[i][1], spec->root))
            return rts_fail(err, RTS_BAD_CONFIG, "workerRoot: must not contain %s", places[i][0]);
    return 0;
}
