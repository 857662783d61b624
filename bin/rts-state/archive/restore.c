/*
 * restore: unpacks the whole archive beside the workspaces, and only then swaps each into place
 * under its lock. A kill leaves every workspace old or new, and a lease for the next sweep.
 */
#include "../bounds.h"
#include "../lost_routing.h"
#include "../workspaces.h"
#include "commands.h"
#include "counters.h"
#include "locker.h"
#include "meter.h"
#include "store/tree.h"
#include "unpack.h"

#include "base/file.h"
#include "store/blocks.h"
#include "store/pins.h"
#include "store/routing.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

struct restore {
    struct plan plan;
    struct lease transit[WORKSPACE_KINDS];
    struct workspaces list; /* those in `transit` that are to be installed */
    jv manifest;
    jv routed;   /* the routes to turn on */
    jv channels; /* an object with a key for each channel to restore: its identity */
    bool whole;  /* `routed` is all that was on */

    size_t installed;
    int unsynced[ARCHIVE_MAX_UNSYNCED]; /* installed directories, which we keep locked */
    size_t n_unsynced;
    struct buf busy; /* lists the channels that never became free */
};

static void unlock_installed(struct restore *restore)
{
    while (restore->n_unsynced > 0)
        fd_close(&restore->unsynced[--restore->n_unsynced]);
}

static void restore_free(struct restore *restore)
{
    unlock_installed(restore);
    buf_free(&restore->busy);
    for (struct lease *t = restore->transit; t < restore->transit + WORKSPACE_KINDS; t++) {
        if (t->path)
            IGNORE(dir_remove_tree(AT_FDCWD, t->path));
        lease_release(t);
    }
    workspaces_free(&restore->list);
    jv_free(restore->channels);
    jv_free(restore->routed);
    jv_free(restore->manifest);
    plan_free(&restore->plan);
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

/* The unpacked copy of a workspace. */
static int open_staged(const struct restore *restore, const struct workspace *workspace,
                       struct channel_dir *ret, struct rts_err *err)
{
    struct channel_root transit = workspace->root;
    transit.path = restore->transit[workspace->kind].path;
    return channel_dir_open(transit, workspace->name, DIR_INSPECT, ret, err);
}

/* With --channel, a Pi directory was unpacked for its name, which may be another channel's too. */
static int choose_workspaces(struct restore *restore, jv wanted, struct rts_err *err)
{
    struct workspaces *list = &restore->list;
    for (size_t i = list->len; i-- > 0;) {
        struct workspace named = list->items[i];
        AUTO_CHANNEL_DIR staged = { 0 };
        if (open_staged(restore, &named, &staged, err) < 0)
            return -1;
        named.channel = json_get_str(wanted, named.name);
        JV_AUTO identity = workspace_identity(&named, &staged);
        const char *id = json_str(identity);
        if (json_len(wanted) > 0 && !(id && json_has(wanted, id))) {
            free(named.name);
            list->items[i] = list->items[--list->len];
        } else if (id && !json_has(restore->channels, id)) {
            json_set(&restore->channels, id, jv_true());
        }
    }
    return 0;
}

static int choose_channels(struct restore *restore, jv manifest, jv wanted, struct rts_err *err)
{
    const char *const *named = strv_list(&options.channels);
    restore->whole = !*named && json_get_bool(manifest, "whole");
    restore->manifest = jv_copy(restore->whole ? manifest : jv_invalid());
    JV_AUTO all = routes_make(json_peek(manifest, "routed"), json_peek(manifest, "except"));
    restore->routed = routes_only(all, named);
    restore->channels = workspaces_keys(restore->routed, &(struct strv){ 0 });
    if (choose_workspaces(restore, wanted, err) < 0)
        return -1;
    for (; *named; named++) {
        if (!json_has(restore->channels, channel_dir_name(*named).hex))
            return rts_fail(err, RTS_NOT_FOUND, "the archive does not have %s", *named);
        json_set(&restore->channels, channel_dir_name(*named).hex, *named);
    }
    return 0;
}

/* {name: key}, with both names of each --channel. */
static jv wanted_names(void)
{
    jv names = workspaces_keys(jv_invalid(), &options.channels);
    for (const char *const *key = strv_list(&options.channels); *key; key++) {
        AUTO_FREE char *segment = pi_channel_segment(*key);
        json_set(&names, segment, *key);
    }
    return names;
}

/* Each root has its own, since a rename stays within one file system. */
static int make_transit(struct channel_root root, struct lease *ret, struct rts_err *err)
{
    AUTO_CLOSE int dir = dir_open_private(root.path, root.key, err);
    if (dir < 0)
        return -1;
    int r = lease_create(root.path, TRANSIT_PREFIX, ret);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot make a directory in %s", root.path)
                 : 0;
}

static int stage(struct restore *restore, int source, struct rts_err *err)
{
    JV_AUTO manifest = jv_invalid();
    JV_AUTO wanted = wanted_names();
    struct unpack_job job = { source, .max_bytes = MIB(options.max_mb ?: ARCHIVE_DEFAULT_MAX_MB),
                              .wanted = wanted };
    workspaces_sweep(&restore->plan, err);
    for (enum workspace_kind kind = 0; kind < WORKSPACE_KINDS; kind++) {
        struct channel_root root = workspaces_root(&restore->plan, kind);
        if (root.path && make_transit(root, &restore->transit[kind], err) < 0)
            return -1;
        job.into[kind] = root.path ? restore->transit[kind].fd : -1;
    }
    if (unpack(&job, &manifest, err) < 0)
        return -1;
    drain(source);
    for (enum workspace_kind kind = 0; kind < WORKSPACE_KINDS; kind++) {
        const struct lease *transit = &restore->transit[kind];
        if (transit->path && syncfs(transit->fd) < 0)
            return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot write in %s", transit->path);
        if (workspaces_add_all(&restore->list, &restore->plan, kind, transit->path, err) < 0)
            return -1;
    }
    return choose_channels(restore, manifest, wanted, err);
}

static const char *label(const struct restore *restore, const char *name)
{
    return json_get_str(restore->channels, name) ?: name;
}

/* Not even --force gives one Pi channel's place to another. */
static int check_same_channel(const struct channel_dir *old, const struct channel_dir *new,
                              struct rts_err *err)
{
    AUTO_BUF old_key = { 0 };
    AUTO_BUF new_key = { 0 };
    struct rts_err damage = { 0 }; /* ignored, since a restore repairs damage */
    if (old->dir < 0 || pi_channel_read_key(old, &old_key, &damage) < 0 || old_key.len == 0 ||
        pi_channel_read_key(new, &new_key, &damage) < 0 || new_key.len == 0 ||
        str_eq(old_key.data, new_key.data))
        return 0;
    return rts_fail(err, RTS_REFUSED,
                    "%.256s needs the directory that %.256s has; purge that first", new_key.data,
                    old_key.data);
}

static int check_replaceable(const struct restore *restore, const struct workspace *workspace,
                             const struct channel_dir *home, const struct channel_dir *staged,
                             bool *is_empty, struct rts_err *err)
{
    if (workspace->kind == WORKSPACE_PI && check_same_channel(home, staged, err) < 0)
        return -1;
    AUTO_STRV files = { 0 };
    int r = home->dir < 0 ? 0 : dir_list(home->dir, &files);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot list %s", home->path);
    if (files.len > 0 && !options.force)
        return rts_fail(err, RTS_REFUSED, "%s already has files; --force replaces them",
                        label(restore, basename(home->path)));
    *is_empty = files.len == 0;
    return 0;
}

/* A backup copies damaged files as they are, so warn of those that were restored. */
static int warn_of_damage(const struct tree_entry *entry, void *context, struct rts_err *err)
{
    struct rts_err fault = { 0 };
    if (entry->depth == 1 && state_file_verify(entry->dir, entry->name, &fault) < 0)
        rts_warn(err, "in the archive, %s of %.256s %s", entry->name, (const char *)context,
                 fault.message);
    return 0;
}

static int check_workspace(const struct restore *restore, const struct workspace *workspace,
                           struct rts_err *err)
{
    const char *name = workspace->name;
    AUTO_CHANNEL_DIR home = { 0 };
    AUTO_CHANNEL_DIR staged = { 0 };
    bool is_empty;
    if (workspace_open(workspace, DIR_INSPECT, &home, err) < 0 ||
        open_staged(restore, workspace, &staged, err) < 0 ||
        check_replaceable(restore, workspace, &home, &staged, &is_empty, err) < 0)
        return -1;
    if (workspace->kind == WORKSPACE_PI || !workspace_is_channel(workspace))
        return 0;
    return tree_walk(staged.dir, name, warn_of_damage, (void *)label(restore, name), err);
}

/* Makes the swaps so far durable, and only then lets turns into the new directories. */
static int sync_installed(struct restore *restore, struct rts_err *err)
{
    for (enum workspace_kind kind = 0; restore->n_unsynced > 0 && kind < WORKSPACE_KINDS; kind++) {
        struct channel_root root = workspaces_root(&restore->plan, kind);
        AUTO_CLOSE int dir = root.path ? open(root.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (root.path && (dir < 0 || fsync(dir) < 0))
            return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot sync %s", root.path);
    }
    unlock_installed(restore);
    return 0;
}

/*
 * The old workspace ends up in transit. A turn that waits for its lock will look again, and a Pi
 * session will find that its claim has gone with the old one.
 */
static int replace(const struct restore *restore, const struct workspace *workspace,
                   struct channel_dir *home, const struct channel_dir *staged, struct rts_err *err)
{
    const char *name = workspace->name;
    bool is_empty;
    if (!home->locked) {
        channel_dir_close(home);
        if (workspace_open(workspace, DIR_CLAIM, home, err) < 0)
            return rts_context(err, "%s", label(restore, name));
    }
    if (check_replaceable(restore, workspace, home, staged, &is_empty, err) < 0)
        return -1;
    if (renameat2(staged->root, name, home->root, name, is_empty ? 0 : RENAME_EXCHANGE) < 0) {
        if (errno == EINVAL)
            return rts_fail(err, RTS_SYSTEM,
                            "this file system cannot swap directories; purge %s first",
                            label(restore, name));
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot replace %s", home->path);
    }
    home->created = false; /* the name is another directory's now */
    return 0;
}

/*
 * A turn does not look for a journal in a shared store, so one that was backed up is applied first.
 */
static int install_shared(const struct restore *restore, const struct workspace *workspace,
                          struct channel_dir *staged, struct rts_err *err)
{
    AUTO_CHANNEL_DIR home = { 0 };
    bool is_empty;
    staged->locked = true;
    if (channel_dir_recover(staged, err) < 0 ||
        workspace_open_whole(workspace, DIR_HOLD, &home, err) < 0 ||
        check_replaceable(restore, workspace, &home, staged, &is_empty, err) < 0 ||
        home.original.ops->save_copy(&home.original, staged->dir, err) < 0)
        return rts_context(err, "%s", label(restore, workspace->name));
    return 0;
}

/* `home` is the channel's present workspace, locked if it exists. */
static int install(struct restore *restore, const struct workspace *workspace,
                   struct channel_dir *home, struct rts_err *err)
{
    const char *name = workspace->name;
    AUTO_CHANNEL_DIR staged = { 0 };
    if (open_staged(restore, workspace, &staged, err) < 0)
        return -1;
    if (workspace->shared) {
        int r = install_shared(restore, workspace, &staged, err);
        restore->installed += r == 0;
        return r;
    }
    /* No turn may commit to the new directory before its name is on disk. */
    if (flock(staged.dir, LOCK_EX) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot lock %s", staged.path);
    /* A free name needs no lock, but a turn may take the name first. */
    bool moved =
        home->dir < 0 && renameat2(staged.root, name, home->root, name, RENAME_NOREPLACE) == 0;
    if (!moved && replace(restore, workspace, home, &staged, err) < 0)
        return -1;
    restore->installed++;
    restore->unsynced[restore->n_unsynced++] = fd_take(&staged.dir);
    return restore->n_unsynced == ARCHIVE_MAX_UNSYNCED ? sync_installed(restore, err) : 0;
}

static int install_next(struct restore *restore, struct locker *locker, struct rts_err *err)
{
    AUTO_CHANNEL_DIR home = { 0 };
    const struct workspace *workspace;
    if (cancel_requested())
        return rts_fail(err, RTS_CANCELLED, "cancelled");
    if (locker_next(locker, &workspace, &home, err) < 0)
        return rts_context(err, "%s", label(restore, workspace->name));
    if (!workspace)
        return sync_installed(restore, err) ?: locker_wait(locker, err);
    if (home.locked || home.dir < 0)
        return install(restore, workspace, &home, err);
    AUTO_FREE char *busy = workspace_label(workspace, restore->channels);
    buf_printf(&restore->busy, "%s%s", restore->busy.len > 0 ? ", " : "", busy);
    return 0;
}

/* A channel that stays busy does not keep the others from being restored. */
static int install_all(struct restore *restore, struct rts_err *err)
{
    AUTO_LOCKER locker = { &restore->list };
    size_t total = restore->list.len;
    int r = 0;
    while (r == 0 && locker_done(&locker) < total) {
        meter_show("Restoring", locker_done(&locker) + 1, total, "workspaces");
        r = install_next(restore, &locker, err);
    }
    r = sync_installed(restore, err) ?: r;
    if (r == 0 && restore->busy.len > 0)
        r = rts_fail(err, RTS_BUSY, "these stayed busy: %s", restore->busy.data);
    if (r < 0)
        return rts_context(err, "only %zu of %zu workspaces were restored", restore->installed,
                           total);
    return 0;
}

/* Only a whole backup says which channels were on, and so makes up for a lost routing file. */
static int restore_routing(const struct restore *restore, struct rts_err *err)
{
    if ((!restore->whole && lost_routing_record(&restore->plan, err) < 0) ||
        store_ops(&restore->plan)
                ->add_routing(&restore->plan, restore->routed, restore->whole && options.force,
                              err) < 0)
        return -1;
    if (restore->whole)
        lost_routing_clear(&restore->plan);
    return 0;
}

static int prepare(struct restore *restore, int source, struct rts_err *err)
{
    if (stage(restore, source, err) < 0)
        return -1;
    for (size_t i = 0; i < restore->list.len; i++)
        if (check_workspace(restore, &restore->list.items[i], err) < 0)
            return -1;
    /*
     * Routing comes first, so that if we are killed, no restored channel's guests reach the host's
     * agent.
     */
    if (restore_routing(restore, err) < 0)
        return -1;
    const struct plan *plan = &restore->plan;
    JV_AUTO blocks = blocks_in_force(json_peek(restore->manifest, "blocks"));
    if (json_len(blocks) > 0 && blocks_change(plan, blocks_add, &blocks, err) < 0)
        return -1;
    jv pins = json_peek(restore->manifest, "pins");
    if (json_len(pins) > 0 &&
        store_ops(plan)->use_document(plan, &pins_document, pins_add, &pins, NULL, err) < 0)
        return -1;
    return counters_restore(plan, restore->manifest, err);
}

int command_restore(const char *file, jv *reply, struct rts_err *err)
{
    CLEANUP(restore_free) struct restore restore = { 0 };
    AUTO_CLOSE int source = open_source(file, err);
    if (source < 0 || cli_load_plan(&options.config, PLAN_ANY, &restore.plan, err) < 0 ||
        plan_find_pi(&restore.plan, err) < 0)
        return -1;
    if (prepare(&restore, source, err) < 0)
        return rts_context(err, "nothing was restored");
    if (install_all(&restore, err) < 0)
        return -1;
    *reply = JSON_OBJECT_OF("ok", jv_true(), "channels", json_len(restore.channels));
    return 0;
}
