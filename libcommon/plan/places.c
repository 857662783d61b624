/* The three places on disk: their defaults, and the rules that keep them apart and private. */
#include "plan/keys.h"

#include "base/file.h"

#include <sys/stat.h>

int plan_default_run_root(char **ret, struct rts_err *err)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    AUTO_FREE char *path = str_after(runtime, "/") && access(runtime, W_OK) == 0
                               ? xasprintf("%s/rts", runtime)
                               : xasprintf("/tmp/rts-%u", geteuid());
    /* Anyone can make this name in /tmp. */
    struct stat st;
    if (lstat(path, &st) == 0 && !S_ISDIR(st.st_mode))
        return rts_fail(err, RTS_BAD_CONFIG, "runRoot: %s is not a directory; set another", path);
    *ret = str_take(&path);
    return 0;
}

static int default_place(jv *config, const char *key, const char *variable, const char *under_home,
                         const char *name, struct rts_err *err)
{
    if (json_has(*config, key))
        return 0;
    AUTO_FREE char *base = path_xdg_place(variable, under_home);
    if (!base)
        return rts_fail(err, RTS_BAD_CONFIG, "%s: must be set, since there is no home directory",
                        key);
    json_set_take(config, key, json_format("%s/rts/%s", base, name));
    return 0;
}

int config_check_private(const char *path, const char *key, struct rts_err *err)
{
    if (str_eq(path, "/"))
        return rts_fail(err, RTS_BAD_CONFIG, "%s: needs a directory of its own, not /", key);
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return 0;
    AUTO_CLOSE int fd = dir_open_private(path, key, err);
    return fd < 0 ? -1 : 0;
}

int config_settle_places(jv *config, struct rts_err *err)
{
    AUTO_FREE char *usual_run_root = NULL;
    if (!json_has(*config, "runRoot") && plan_default_run_root(&usual_run_root, err) < 0)
        return -1;
    json_set(config, "runRoot", usual_run_root);
    if (default_place(config, "workspaceRoot", "XDG_DATA_HOME", ".local/share", "workspaces", err) <
            0 ||
        default_place(config, "stateFile", "XDG_STATE_HOME", ".local/state", "channels.json", err) <
            0)
        return -1;

    /* The state file's own name is not resolved: a link there must be seen, and refused. */
    const char *given = json_get_str(*config, "stateFile"), *name = basename(given);
    if (str_in(name, STR_LIST("", ".", "..")))
        return rts_fail(err, RTS_BAD_CONFIG, "stateFile: must name a file, not a directory");
    AUTO_FREE char *given_dir = path_parent(given);
    AUTO_FREE char *state_dir = path_resolve(given_dir);
    AUTO_FREE char *state = xasprintf("%s/%s", state_dir, name);
    AUTO_FREE char *run = path_resolve(json_get_str(*config, "runRoot"));
    AUTO_FREE char *workspaces = path_resolve(json_get_str(*config, "workspaceRoot"));

    if (strlen(run) > RTS_MAX_RUN_ROOT_BYTES)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "runRoot: is too long for the path of a Unix socket: %zu bytes, where %zu "
                        "fit; use a shorter one than %s",
                        strlen(run), RTS_MAX_RUN_ROOT_BYTES, run);
    if (config_check_private(run, "runRoot", err) < 0 ||
        config_check_private(workspaces, "workspaceRoot", err) < 0)
        return -1;
    if (path_within(run, workspaces) || path_within(workspaces, run))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "runRoot and workspaceRoot must not be equal, or one inside the other");
    if (path_within(state, run) || path_within(state, workspaces))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "stateFile: must be outside runRoot and workspaceRoot");
    if (config_check_private(state_dir, "stateFile", err) < 0)
        return -1;

    json_set(config, "runRoot", run);
    json_set(config, "workspaceRoot", workspaces);
    json_set(config, "stateFile", state);
    return 0;
}

void config_private_paths(const struct plan *plan, struct strv *into)
{
    STRV_ADD(into, plan->run_root, plan->workspace_root, plan->state_file, plan->file.path);
    STRV_ADD(into, plan->audit_log); /* a list ends at NULL, so each of these needs its own */
    STRV_ADD(into, plan->pi.dir);
    STRV_ADD(into, plan->serve.socket);
    STRV_ADD(into, plan->serve.key_file);
    /* The file as it was written still has the secrets that a channel's own have replaced. */
    AUTO_STRV files = { 0 };
    config_find_secrets(plan->file.content, "file", &files);
    LIST_EACH(file, files) {
        AUTO_FREE char *in_home = path_in_home(*file);
        strv_add(into, in_home ?: *file);
    }
}
