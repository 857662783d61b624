/* Trusts the flags. Nothing of the request reaches the sandbox but as one argument of init. */
#include "layout.h"

#include "bounds.h"
#include "environment.h"
#include "init/contract.h"

#include "base/file.h"
#include "broker/rundir.h"
#include "config/keys.h"

#include <sys/stat.h>

static int settle_run_root(const struct job *job, jv *config, struct rts_err *err)
{
    json_set(config, "runRoot", job->options->run_root);
    if (config_default_run_root(config, err) < 0)
        return -1;
    AUTO_FREE char *real = path_resolve(json_get_str(*config, "runRoot"));
    /* It holds other sandboxes' sockets, and what tells a sweep which containers to remove. */
    if (path_within(real, job->workspace->root))
        return rts_fail(err, RTS_USAGE, "--run-root: must be outside the workspace, unlike %s",
                        real);
    if (strlen(real) > RUNDIR_MAX_ROOT_BYTES)
        return rts_fail(err, RTS_USAGE, "--run-root: may have %zu bytes, for a socket's sake",
                        RUNDIR_MAX_ROOT_BYTES);
    json_set(config, "runRoot", real);
    return 0;
}

static int mount_installed(struct sandbox_spec *spec, const char *relative, const char *target,
                           struct rts_err *err)
{
    AUTO_FREE char *path = path_installed(relative);
    if (access(path, R_OK) < 0)
        return rts_fail_errno(err, -errno, RTS_SANDBOX_UNAVAILABLE, "uid %u cannot read %s",
                              geteuid(), path);
    sandbox_spec_mount(spec, path, target, false);
    return 0;
}

/* Only the socket is shown, not its directory. */
static int join_egress(const char *socket, struct sandbox_spec *spec, struct rts_err *err)
{
    struct stat st;
    if (stat(socket, &st) < 0 || access(socket, W_OK) < 0)
        return rts_fail_errno(err, -errno, RTS_USAGE, "--egress: uid %u cannot use that socket",
                              geteuid());
    if (!S_ISSOCK(st.st_mode))
        return rts_fail(err, RTS_USAGE, "--egress: is not a socket; see rts-egress --socket");
    sandbox_spec_mount(spec, socket, INIT_EGRESS_SOCKET, false);
    strv_add(&spec->argv, INIT_FORWARD);
    return 0;
}

static void set_limits(const struct options *options, struct sandbox_spec *spec)
{
    spec->limits = options->limits;
    spec->limits.memory_mb = options->limits.memory_mb ?: EXEC_MEMORY_MB;
    spec->limits.cpus = options->limits.cpus > 0 ? options->limits.cpus : EXEC_CPUS;
    spec->limits.pids = options->limits.pids ?: EXEC_PIDS;
    spec->tmp_bytes = MIB(options->tmp_mb ?: EXEC_TMP_MB);
}

int layout_sandbox(const struct job *job, jv *config, struct sandbox_spec *spec,
                   struct rts_err *err)
{
    const struct options *options = job->options;
    *config = JSON_OBJECT_OF("driver", options->driver ?: "bwrap", "image", options->image);
    if (settle_run_root(job, config, err) < 0)
        return -1;
    sandbox_spec_init(spec, *config, *config);
    set_limits(options, spec);
    environment_build(options, &spec->env);
    spec->name = xstrdup("rts-exec");
    spec->system_root = spec->devices = spec->proc = spec->own_init = true;
    spec->network = str_eq(options->network, "default");

    /* Init enters the directory, since an engine would make a missing one, as root. */
    STRV_ADD(&spec->argv, INIT_PROGRAM, job->workspace->cwd, job->command);
    if (options->at && !options->proc)
        strv_add(&spec->argv, INIT_HIDE_PROC);
    sandbox_spec_mount(spec, job->workspace->root, job->workspace->at, true);

    /* Docker writes its own, and Podman leaves the image's. */
    bool needs_hosts = !spec->network && !str_eq(spec->driver, "docker");
    if (mount_installed(spec, "libexec/rts/exec-init", INIT_PROGRAM, err) < 0 ||
        (needs_hosts && mount_installed(spec, "libexec/rts/exec-hosts", "/etc/hosts", err) < 0) ||
        (options->egress && join_egress(options->egress, spec, err) < 0))
        return -1;
    return sandbox_spec_mount_options(spec, &options->mounts, false, err);
}
