/* Listing and erasing workspaces. A name is a hash, so the channel's key is often unknown. */
#include "workspaces.h"

#include "tree.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>

static int list_root(jv config, struct strv *into)
{
    const char *path = json_get_str(config, "workspaceRoot");
    AUTO_CLOSE int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return errno == ENOENT ? 0 : -errno;
    return dir_list(root, into);
}

int workspaces_list(jv config, const struct strv *channels, struct strv *into, struct rts_err *err)
{
    AUTO_STRV names = { 0 };
    for (size_t i = 0; i < channels->len; i++)
        strv_add(&names, store_name(channels->items[i]).hex);
    int r = channels->len > 0 ? 0 : list_root(config, &names);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot list %s",
                              json_get_str(config, "workspaceRoot"));
    tree_sort(&names);
    for (size_t i = 0; i < names.len; i++)
        if (!str_after(names.items[i], TRANSIT_PREFIX) &&
            (i == 0 || !str_eq(names.items[i], names.items[i - 1])))
            strv_add(into, names.items[i]);
    return 0;
}

jv workspaces_chosen(jv keys, const struct strv *channels)
{
    jv chosen = jv_array();
    JSON_EACH(it, keys)
        if (channels->len == 0 || str_in(json_str(it.value), strv_list(channels)))
            json_push(&chosen, it.value);
    return chosen;
}

jv workspaces_keys(jv channels, const struct strv *more)
{
    jv keys = jv_object();
    JSON_EACH(it, channels)
        json_set(&keys, store_name(json_str(it.value)).hex, it.value);
    for (size_t i = 0; i < more->len; i++)
        json_set(&keys, store_name(more->items[i]).hex, more->items[i]);
    return keys;
}

/* A mistyped key must not pass for a channel with nothing to find. */
static void warn_of_missing(jv config, const struct strv *channels, struct rts_err *err)
{
    for (const char *const *key = strv_list(channels); *key; key++) {
        AUTO_FREE char *path =
            xasprintf("%s/%s", json_get_str(config, "workspaceRoot"), store_name(*key).hex);
        if (access(path, F_OK) < 0 && errno == ENOENT)
            rts_warn(err, "%s has no workspace", *key);
    }
}

int workspaces_each(jv config, const struct strv *channels, workspace_fn *visit, void *context,
                    struct rts_err *err)
{
    AUTO_STRV names = { 0 };
    size_t failures = 0;
    warn_of_missing(config, channels, err);
    if (workspaces_list(config, channels, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        if (cancel_requested())
            return rts_fail(err, RTS_CANCELLED, "cancelled after %zu of %zu workspaces", i,
                            names.len);
        if (visit(names.items[i], context, err) < 0) {
            error_prefix(err, RTS_NO_ERROR, "%.12s", names.items[i]);
            failures++;
        }
    }
    if (failures > 0)
        return rts_context(err, "all but %zu of %zu workspaces are done", failures, names.len);
    return 0;
}

int workspace_erase(const struct store *store, struct rts_err *err)
{
    /* Our lock goes with the directory, and makes it a lease. This needs no room on a full disk. */
    char name[sizeof TRANSIT_PREFIX + LEASE_RANDOM_CHARS] = TRANSIT_PREFIX;
    random_text(name + strlen(name), LEASE_RANDOM_CHARS, ALPHABET_ALNUM);
    if (renameat(store->root, basename(store->path), store->root, name) < 0 ||
        fsync(store->root) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot erase %s", store->path);
    int r = dir_remove_tree(store->root, name);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_CLEANUP_FAILED,
                              "%s is out of use, but some of it remains beside it in %s",
                              store->path, name);
    return 0;
}

void workspaces_sweep(jv config, struct rts_err *err)
{
    const char *root = json_get_str(config, "workspaceRoot");
    AUTO_STRV names = { 0 };
    lease_sweep(root, TRANSIT_PREFIX, SIZE_MAX, dir_remove_tree);
    IGNORE(list_root(config, &names));
    for (size_t i = 0; i < names.len; i++)
        if (lease_is_stale(root, TRANSIT_PREFIX, names.items[i]))
            rts_warn(err, "cannot remove %s/%s, which may hold guests' text", root, names.items[i]);
}
