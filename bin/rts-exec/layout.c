/*
 * Describes a command's sandbox. It trusts the flags, but not the links that earlier commands left
 * in a writable folder.
 */
#include "layout.h"

#include "bounds.h"
#include "environment.h"
#include "init/contract.h"
#include "system_files.h"

#include "base/file.h"
#include "launch/rundir.h"
#include "plan/plan.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Appends the host's side of each SRC[:DST]. */
static void add_sources(const struct strv *mounts, struct strv *into)
{
    for (const char *const *mount = strv_list(mounts); *mount; mount++) {
        const char *end = strstr(*mount, ":/") ?: strchr(*mount, '\0');
        strv_addf(into, "%.*s", (int)(end - *mount), *mount);
    }
}

/* Whether the command can write at this resolved path of the host's. */
static bool is_writable(const struct sandbox_spec *spec, const char *path)
{
    for (size_t i = 0; i < spec->n_mounts; i++)
        if (spec->mounts[i].writable && path_within(path, spec->mounts[i].source))
            return true;
    return false;
}

static bool is_redirected(const struct sandbox_spec *spec, const char *path)
{
    if (str_in(path, STR_LIST("/", ".")))
        return false;
    AUTO_FREE char *parent = path_parent(path);
    struct stat st;
    bool is_link = lstat(path, &st) == 0 && S_ISLNK(st.st_mode);
    AUTO_FREE char *real_parent = is_link ? path_resolve(parent) : NULL;
    return (is_link && is_writable(spec, real_parent)) || is_redirected(spec, parent);
}

/*
 * Refuses a host path that leads through a link in a writable folder. One command could otherwise
 * make that link, and so choose which of the host's files the next command sees.
 */
static int check_paths(const struct options *options, const struct sandbox_spec *spec,
                       struct rts_err *err)
{
    AUTO_STRV paths = { 0 };
    STRV_ADD(&paths, options->egress ?: "/", options->run_root ?: "/");
    if (options->root && options->writable_mounts.len > 0)
        strv_add(&paths, options->root);
    add_sources(&options->mounts, &paths);
    add_sources(&options->writable_mounts, &paths);
    for (size_t i = 0; i < paths.len; i++)
        if (is_redirected(spec, paths.items[i]))
            return rts_fail(err, RTS_USAGE,
                            "%s leads through a link in the workspace or in a --mount-rw",
                            paths.items[i]);
    /*
     * A command must not reach the run root. It holds other sandboxes' sockets, and the files that
     * tell a sweep which containers to remove.
     */
    if (is_writable(spec, spec->installation))
        return rts_fail(err, RTS_USAGE,
                        "--run-root: must be outside the workspace and each --mount-rw, unlike %s",
                        spec->installation);
    if (strlen(spec->installation) > RTS_MAX_RUN_ROOT_BYTES)
        return rts_fail(err, RTS_USAGE, "--run-root: may have %zu bytes, for a socket's sake",
                        RTS_MAX_RUN_ROOT_BYTES);
    return 0;
}

/* Moves each mount behind those that it lies in, since they would otherwise hide it. */
static void order_mounts(struct sandbox_spec *spec)
{
    struct sandbox_mount *mounts = spec->mounts;
    for (size_t i = 1; i < spec->n_mounts; i++) {
        struct sandbox_mount moved = mounts[i];
        size_t at = i;
        for (; at > 0 && strlen(mounts[at - 1].target) > strlen(moved.target); at--)
            mounts[at] = mounts[at - 1];
        mounts[at] = moved;
    }
}

static int mount_folders(const struct options *options, const struct workspace *workspace,
                         struct sandbox_spec *spec, struct rts_err *err)
{
    if (workspace->root)
        sandbox_spec_mount(spec, workspace->root, workspace->at, true);
    if (sandbox_spec_mount_options(spec, &options->writable_mounts, true, err) < 0 ||
        sandbox_spec_mount_options(spec, &options->mounts, false, err) < 0)
        return -1;
    order_mounts(spec);
    return check_paths(options, spec, err);
}

/* Mounts the proxy's socket alone, since its directory may hold other things. */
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
    /* An engine without root refuses to start a container with more open files than we may have. */
    struct rlimit ours = { .rlim_max = RLIM_INFINITY };
    getrlimit(RLIMIT_NOFILE, &ours);
    spec->limits.open_files =
        (int64_t)MIN((rlim_t)(options->limits.open_files ?: EXEC_OPEN_FILES), ours.rlim_max);
    spec->tmp_bytes = MIB(options->tmp_mb ?: EXEC_TMP_MB);
}

int layout_sandbox(const struct options *options, const struct workspace *workspace,
                   struct layout *ret, struct rts_err *err)
{
    struct sandbox_spec *spec = &ret->spec;
    AUTO_FREE char *usual = NULL;
    if (!options->run_root && plan_default_run_root(&usual, err) < 0)
        return -1;
    ret->run_root = path_resolve(options->run_root ?: usual);
    sandbox_spec_init(spec, options->driver ?: "bwrap", ret->run_root,
                      &(struct sandbox_plan){ options->image });
    set_limits(options, spec);
    environment_build(options, &spec->env);
    spec->name = xstrdup("rts-exec");
    spec->system_root = spec->devices = spec->proc = spec->own_init = true;
    spec->tmp_runs_programs = true;
    spec->network = str_eq(options->network, "default");
    spec->no_certificates = !spec->network && !options_have_proxy(options);
    spec->no_terminals = !options->has_terminal && !options->ptys;

    /*
     * Init changes to the working directory itself. If an engine did so, it would create a missing
     * directory as root.
     */
    STRV_ADD(&spec->argv, INIT_PROGRAM, workspace->cwd);
    if (options->at && !options->proc)
        strv_add(&spec->argv, INIT_HIDE_PROC);

    bool needs_rundir = options->image || options_allow_hosts(options) || options->quota.bytes ||
                        options->quota.files;
    if (mount_folders(options, workspace, spec, err) < 0 ||
        (needs_rundir && rundir_create(spec->installation, &ret->rundir, err) < 0))
        return -1;
    spec->run_dir = ret->rundir.path;
    if (options_allow_hosts(options) && proxy_open(options, spec->run_dir, &ret->proxy, err) < 0)
        return -1;
    const char *egress = options->egress ?: ret->proxy.socket_path;
    if (egress && join_egress(egress, spec, err) < 0)
        return -1;
    return system_files_mount(&ret->rundir, spec, err)
               ?: quota_impose(&ret->quota, options->quota, workspace, spec, err);
}

bool layout_drop_proc(struct layout *layout, const struct rts_err *err)
{
    bool helps = layout->spec.proc && err->code == RTS_SANDBOX_UNAVAILABLE &&
                 strstr(err->message, "Can't mount proc");
    layout->spec.proc = layout->spec.proc && !helps;
    return helps;
}

void layout_free(struct layout *layout)
{
    proxy_close(&layout->proxy);
    quota_release(&layout->quota);
    sandbox_spec_free(&layout->spec);
    rundir_remove(&layout->rundir);
    free(layout->run_root);
}
