/*
 * restore: unpacks the whole archive beside the workspaces, and only then swaps each into place
 * under its lock. A kill leaves every workspace old or new, and a lease for the next sweep.
 */
#include "../bounds.h"
#include "../tree.h"
#include "../workspaces.h"
#include "commands.h"
#include "meter.h"
#include "unpack.h"

#include "base/file.h"
#include "state/routing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

struct restore {
    jv config;
    struct lease transit;
    struct strv names; /* of the workspaces in `transit` */
    jv routed;         /* the keys to turn on */
    jv channels;       /* an object with a key for each channel to restore: its workspace's name */
    bool whole;        /* `routed` is all that was on */
};

static void restore_free(struct restore *restore)
{
    if (restore->transit.path)
        IGNORE(dir_remove_tree(AT_FDCWD, restore->transit.path));
    lease_release(&restore->transit);
    strv_free(&restore->names);
    jv_free(restore->channels);
    jv_free(restore->routed);
    jv_free(restore->config);
}

static int open_source(const char *file, struct rts_err *err)
{
    bool is_stdin = str_eq(file, "-");
    if (is_stdin && isatty(STDIN_FILENO))
        return rts_fail(err, RTS_USAGE, "expects an archive on stdin, which is a terminal");
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(file, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return rts_fail_errno(err, -errno, errno == ENOENT ? RTS_NOT_FOUND : RTS_SYSTEM,
                              "cannot open %s", file);
    return fd;
}

/* Tar ends before its input does, and a writer that we hung up on would fail its pipeline. */
static void drain(int source)
{
    char rest[ARCHIVE_CHUNK_BYTES];
    deadline_t deadline = deadline_in(RTS_STOP_GRACE_MS);
    while (wait_fd(source, POLLIN, deadline) == 0 && read(source, rest, sizeof rest) > 0)
        continue;
}

static int choose_channels(struct restore *restore, jv manifest, struct rts_err *err)
{
    const char *const *named = strv_list(&options.channels);
    restore->whole = !*named && json_get_bool(manifest, "whole");
    restore->routed = workspaces_chosen(json_peek(manifest, "routed"), &options.channels);
    restore->channels = workspaces_keys(restore->routed, &(struct strv){ 0 });
    for (size_t i = 0; i < restore->names.len; i++) {
        const char *name = restore->names.items[i];
        if (store_is_channel(name) && !json_has(restore->channels, name))
            json_set(&restore->channels, name, jv_true());
    }
    for (; *named; named++) {
        if (!json_has(restore->channels, store_name(*named).hex))
            return rts_fail(err, RTS_NOT_FOUND, "the archive does not have %s", *named);
        json_set(&restore->channels, store_name(*named).hex, *named);
    }
    return 0;
}

static int stage(struct restore *restore, int source, struct rts_err *err)
{
    const char *path = json_get_str(restore->config, "workspaceRoot");
    AUTO_CLOSE int root = dir_open_private(path, "workspaceRoot", err);
    if (root < 0)
        return -1;
    workspaces_sweep(restore->config, err);
    int r = lease_create(path, TRANSIT_PREFIX, &restore->transit);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot make a directory in %s", path);

    JV_AUTO manifest = jv_invalid();
    JV_AUTO wanted = workspaces_keys(jv_invalid(), &options.channels);
    struct unpack_job job = { source, restore->transit.fd,
                              MIB(options.max_mb ?: ARCHIVE_DEFAULT_MAX_MB), wanted };
    if (unpack(&job, &manifest, err) < 0)
        return -1;
    drain(source);
    r = syncfs(restore->transit.fd) < 0 ? -errno : dir_list(restore->transit.fd, &restore->names);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot write in %s", path);
    tree_sort(&restore->names);
    return choose_channels(restore, manifest, err);
}

static const char *label(const struct restore *restore, const char *name)
{
    return json_get_str(restore->channels, name) ?: name;
}

static int check_replaceable(const struct restore *restore, const struct store *store,
                             bool *is_empty, struct rts_err *err)
{
    AUTO_STRV files = { 0 };
    int r = store->dir < 0 ? 0 : dir_list(store->dir, &files);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot list %s", store->path);
    if (files.len > 0 && !options.force)
        return rts_fail(err, RTS_REFUSED, "%s already has files; --force replaces them",
                        label(restore, basename(store->path)));
    *is_empty = files.len == 0;
    return 0;
}

/* A backup holds what there was, damage included. */
static int warn_of_damage(const struct tree_entry *entry, void *context, struct rts_err *err)
{
    struct rts_err fault = { 0 };
    if (entry->depth == 1 && store_verify(entry->dir, entry->name, &fault) < 0)
        rts_warn(err, "in the archive, %s of %.256s %s", entry->name, (const char *)context,
                 fault.message);
    return 0;
}

static int check_workspace(const struct restore *restore, const char *name, struct rts_err *err)
{
    AUTO_STORE store = { 0 };
    bool is_empty;
    if (store_open_named(restore->config, name, STORE_INSPECT, &store, err) < 0 ||
        check_replaceable(restore, &store, &is_empty, err) < 0)
        return -1;
    if (!store_is_channel(name))
        return 0;
    AUTO_CLOSE int dir = openat(restore->transit.fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return tree_walk(dir, name, warn_of_damage, (void *)label(restore, name), err);
}

/* The old workspace ends up in transit. A turn that waits for its lock will look again. */
static int install(const struct restore *restore, const char *name, struct rts_err *err)
{
    AUTO_STORE store = { 0 };
    bool is_empty;
    if (store_open_named(restore->config, name, STORE_CLAIM, &store, err) < 0)
        return rts_context(err, "%s", label(restore, name));
    if (check_replaceable(restore, &store, &is_empty, err) < 0)
        return -1;
    /* No turn may commit to the new directory before its name is on disk. */
    AUTO_CLOSE int new = openat(restore->transit.fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (new < 0 || flock(new, LOCK_EX) < 0 ||
        renameat2(restore->transit.fd, name, store.root, name, is_empty ? 0 : RENAME_EXCHANGE) <
            0) {
        if (errno == EINVAL)
            return rts_fail(err, RTS_SYSTEM,
                            "this file system cannot swap directories; purge %s first",
                            label(restore, name));
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot replace %s", store.path);
    }
    store.created = false; /* the name is another directory's now */
    if (fsync(store.root) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot sync %s", store.path);
    return 0;
}

static int install_all(const struct restore *restore, struct rts_err *err)
{
    const struct strv *names = &restore->names;
    for (size_t i = 0; i < names->len; i++) {
        meter_show("Restoring", i + 1, names->len, "workspaces");
        int r = cancel_requested() ? rts_fail(err, RTS_CANCELLED, "cancelled")
                                   : install(restore, names->items[i], err);
        if (r < 0)
            return rts_context(err, "only %zu of %zu workspaces were restored", i, names->len);
    }
    return 0;
}

static int prepare(struct restore *restore, int source, struct rts_err *err)
{
    if (stage(restore, source, err) < 0)
        return -1;
    for (size_t i = 0; i < restore->names.len; i++)
        if (check_workspace(restore, restore->names.items[i], err) < 0)
            return -1;
    /* First, so that if we are killed, no restored channel's guests reach the host's agent. */
    return routing_add(restore->config, restore->routed, restore->whole && options.force, err);
}

int command_restore(const char *file, jv *reply, struct rts_err *err)
{
    CLEANUP(restore_free) struct restore restore = { 0 };
    AUTO_CLOSE int source = open_source(file, err);
    if (source < 0 || config_load(&options.config, CONFIG_ANY, &restore.config, err) < 0)
        return -1;
    if (prepare(&restore, source, err) < 0)
        return rts_context(err, "nothing was restored");
    if (install_all(&restore, err) < 0)
        return -1;
    *reply = JSON_OBJECT_OF("ok", jv_true(), "channels", json_len(restore.channels));
    return 0;
}
