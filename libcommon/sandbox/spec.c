/* Building a sandbox's description from the config. */
#include "sandbox/driver.h"

#include "base/file.h"

void sandbox_spec_init(struct sandbox_spec *spec, jv config, jv section)
{
    jv limits = json_peek(section, "limits");
    *spec = (struct sandbox_spec){
        .driver = json_get_str(config, "driver"),
        .installation = json_get_str(config, "runRoot"),
        .image = json_get_str(section, "image"),
        .limits = {
            .memory_mb = json_get_int(limits, "memoryMb", 0),
            .pids = json_get_int(limits, "pids", 0),
            .cpus = json_number(json_peek(limits, "cpus"), 0),
            .require_cgroup = str_eq(json_get_str(limits, "require"), "cgroup"),
        },
        .tmp_bytes = RTS_SANDBOX_TMP_BYTES,
    };
    json_to_strv(json_peek(section, "entrypoint"), &spec->argv);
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
    strv_free(&spec->labels);
    strv_free(&spec->argv);
    strv_free(&spec->env);
    *spec = (struct sandbox_spec){ 0 };
}

int sandbox_spec_worker(struct sandbox_spec *spec, jv config, const char *channel,
                        const char *socket_path, struct rts_err *err)
{
    sandbox_spec_init(spec, config, config);
    spec->name = xasprintf("roundtable-sandbox-%.16s", digest_of(span_of(channel)).hex);
    spec->image = spec->image ?: SANDBOX_WORKER_IMAGE;
    spec->protocol = SANDBOX_WORKER_PROTOCOL;
    AUTO_FREE char *broker_dir = path_parent(socket_path);
    sandbox_spec_mount(spec, broker_dir, SANDBOX_BROKER_DIR, false);

    const char *own_root = json_get_str(config, "workerRoot");
    if (!str_eq(spec->driver, "bwrap")) {
        if (own_root && !json_has(config, "image"))
            return rts_fail(err, RTS_BAD_CONFIG, "workerRoot: is for bwrap; %s needs an \"image\"",
                            spec->driver);
        return 0;
    }
    spec->root = own_root ? path_resolve(own_root) : path_installed("libexec/rts/worker-root");
    spec->devices = own_root != NULL;
    if (spec->argv.len == 0)
        strv_add(&spec->argv, "/worker");

    /* A root that held our directories would show every channel to every guest. */
    for (const char *const *key = STR_LIST("workspaceRoot", "runRoot", "stateFile"); *key; key++)
        if (path_within(json_get_str(config, *key), spec->root))
            return rts_fail(err, RTS_BAD_CONFIG, "workerRoot: must not contain %s", *key);
    return 0;
}
