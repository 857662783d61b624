/* backup writes the routing, and then each workspace while holding its lock. It changes nothing. */
#include "../bounds.h"
#include "../lost_routing.h"
#include "../pi.h"
#include "../workspaces.h"
#include "commands.h"
#include "counters.h"
#include "destination.h"
#include "locker.h"
#include "meter.h"
#include "pack.h"
#include "store/tree.h"

#include "base/file.h"
#include "base/zone.h"
#include "store/blocks.h"
#include "store/pins.h"
#include "store/routing.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

struct backup {
    struct plan plan;
    jv channels; /* an object with a key for each channel in the archive: its identity */
    jv keys;     /* {workspace's name: key}, for the channels that are on */
    jv busy;     /* the channels that were copied without their lock */
    struct packer packer;
    struct workspaces list;
    const struct workspace *workspace; /* the one that is being read */
    size_t skipped;
};

static void backup_free(struct backup *backup)
{
    pack_free(&backup->packer);
    workspaces_free(&backup->list);
    jv_free(backup->channels);
    jv_free(backup->keys);
    jv_free(backup->busy);
    plan_free(&backup->plan);
}

static int skip(struct backup *backup, const char *path, const char *why, struct rts_err *err)
{
    backup->skipped++;
    rts_warn(err, "skipped %.512s: %s", path, why);
    return 0;
}

static int add_content(struct backup *backup, const struct tree_entry *entry, struct rts_err *err)
{
    char chunk[ARCHIVE_CHUNK_BYTES];
    for (off_t at = 0; at < entry->st.st_size;) {
        size_t wanted = (size_t)MIN(entry->st.st_size - at, ARCHIVE_CHUNK_BYTES);
        ssize_t n = pread(entry->fd, chunk, wanted, at);
        if (n < 0 || cancel_requested())
            return rts_fail_errno(err, n < 0 ? -errno : -ECANCELED, RTS_SYSTEM, "cannot read %s",
                                  entry->path);
        if (n == 0) { /* the file shrank, and its header is already written */
            rts_warn(err, "%.512s shrank while it was read, and ends in zeros", entry->path);
            memset(chunk, 0, wanted);
            n = (ssize_t)wanted;
        }
        if (pack_content(&backup->packer, (struct span){ chunk, (size_t)n }, err) < 0)
            return -1;
        at += n;
    }
    return 0;
}

/*
 * A guest's unreadable file must not stop a backup, but unreadable notes or an unreadable key must.
 */
static bool is_essential(const struct workspace *workspace, const struct tree_entry *entry)
{
    if (entry->depth != 1 || !workspace_is_channel(workspace))
        return false;
    return workspace->kind == WORKSPACE_PI ? str_eq(entry->name, PI_KEY_FILE)
                                           : state_role_of(entry->name) == STATE_ROLE_STATE;
}

static int add_entry(const struct tree_entry *entry, void *context, struct rts_err *err)
{
    struct backup *backup = context;
    const struct workspace *workspace = backup->workspace;
    if (workspace->kind == WORKSPACE_PI && pi_is_obsolete(entry))
        return 0;
    if (entry->forbidden && is_essential(workspace, entry))
        return rts_fail(err, RTS_BAD_STATE, "cannot back up %s: %s", entry->path, entry->obstacle);
    if (entry->obstacle)
        return skip(backup, entry->path, entry->obstacle, err);

    char target[PATH_MAX] = "";
    if (S_ISLNK(entry->st.st_mode) && readlinkat(entry->fd, "", target, sizeof target - 1) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot read %s", entry->path);
    AUTO_FREE char *path = xasprintf("%s%s", format_areas[workspace->kind].prefix, entry->path);
    if (pack_entry(&backup->packer, path, &entry->st, *target ? target : NULL, err) < 0)
        return -1;
    return S_ISREG(entry->st.st_mode) ? add_content(backup, entry, err) : 0;
}

/*
 * A channel that stays locked is copied without its lock, so that every channel is still backed up.
 */
static void note_busy(struct backup *backup, const struct workspace *workspace, struct rts_err *err)
{
    AUTO_FREE char *label = workspace_label(workspace, backup->keys);
    json_push(&backup->busy, label);
    rts_warn(err,
             "%s stayed busy, so it was copied without its lock and may hold part of a turn; look "
             "for a stopped process that holds %s/%s",
             label, workspace->root.path, workspace->name);
}

static int add_workspace(struct backup *backup, const struct workspace *workspace,
                         const struct channel_dir *home, struct rts_err *err)
{
    const char *name = workspace->name;
    if (home->dir < 0)
        return 0;
    if (!home->locked)
        note_busy(backup, workspace, err);

    struct stat st;
    AUTO_FREE char *path = xasprintf("%s%s", format_areas[workspace->kind].prefix, name);
    JV_AUTO identity = workspace_identity(workspace, home);
    if (fstat(home->dir, &st) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot read %s", home->path);
    if (json_str(identity))
        json_set(&backup->channels, json_str(identity), jv_true());
    backup->workspace = workspace;
    return pack_entry(&backup->packer, path, &st, NULL, err)
               ?: tree_walk(home->dir, name, add_entry, backup, err);
}

static int add_documents(const struct plan *plan, jv *manifest, struct rts_err *err)
{
    const struct store_document *const documents[] = { &blocks_document, &pins_document };
    for (size_t i = 0; i < ARRAY_LEN(documents); i++) {
        JV_AUTO value = jv_invalid();
        if (store_ops(plan)->use_document(plan, documents[i], NULL, NULL, &value, err) < 0)
            return -1;
        json_set(manifest, documents[i]->name, json_len(value) > 0 ? value : jv_invalid());
    }
    return 0;
}

static int add_manifest(struct backup *backup, struct rts_err *err)
{
    JV_AUTO all = jv_invalid();
    /* Writing a lost file anew would tell a running host that its guests' channels are off. */
    if (store_ops(&backup->plan)->inspect_routing(&backup->plan, &all, err) < 0)
        return -1;
    lost_routing_warn(&backup->plan, err);
    if (json_kind(all) == JSON_ABSENT)
        all = routing_initial(&backup->plan, jv_invalid());
    bool whole = options.channels.len == 0;
    JV_AUTO routed = routes_only(all, strv_list(&options.channels));
    backup->keys = workspaces_keys(routed, &(struct strv){ 0 });
    backup->channels = jv_copy(backup->keys);

    int64_t version = routes_use_patterns(routed) ? FORMAT_PATTERNS_SINCE : 1;
    for (size_t i = 0; i < backup->list.len; i++)
        version = MAX(version, format_areas[backup->list.items[i].kind].since);

    AUTO_FREE char *now = zone_format("UTC", time(NULL), "%Y-%m-%dT%H:%M:%SZ");
    JV_AUTO manifest =
        JSON_OBJECT_OF("version", version, "createdAt", now, "whole", whole, "routed",
                       json_peek(routed, "channels"), "except", json_peek(routed, "except"));
    if (whole && add_documents(&backup->plan, &manifest, err) < 0)
        return -1;
    if (whole)
        counters_back_up(&backup->plan, &manifest, err);
    JV_AUTO text = json_dumped(manifest);
    return pack_text(&backup->packer, FORMAT_MANIFEST, json_text(text), err);
}

static int add_next_workspace(struct backup *backup, struct locker *locker, struct rts_err *err)
{
    AUTO_CHANNEL_DIR home = { 0 };
    const struct workspace *workspace;
    if (locker_next(locker, &workspace, &home, err) == 0)
        return workspace ? add_workspace(backup, workspace, &home, err) : locker_wait(locker, err);

    /* It is not a directory, or it is another program's, such as lost+found. */
    if (err->code == RTS_BAD_STATE || (err->code == RTS_SYSTEM && !workspace_is_channel(workspace)))
        return skip(backup, workspace->name, err->message, err);
    AUTO_FREE char *label = workspace_label(workspace, backup->keys);
    return rts_context(err, "%s", label);
}

static int add_workspaces(struct backup *backup, struct rts_err *err)
{
    AUTO_LOCKER locker = { &backup->list };
    while (locker_done(&locker) < backup->list.len) {
        meter_show("Backing up", locker_done(&locker) + 1, backup->list.len, "workspaces");
        if (add_next_workspace(backup, &locker, err) < 0 || pack_flush(&backup->packer, err) < 0)
            return -1;
    }
    for (const char *const *key = strv_list(&options.channels); *key; key++)
        if (!json_has(backup->channels, channel_dir_name(*key).hex))
            return rts_fail(err, RTS_NOT_FOUND, "%s is not on and has no workspace", *key);
    return 0;
}

/* A backup inside a workspace could give one channel's guests everyone's notes. */
static int check_place(const struct plan *plan, const char *resolved, struct rts_err *err)
{
    const char *pi_dir = pi_channel_root(plan).path;
    if (path_within(resolved, plan->workspace_root) || (pi_dir && path_within(resolved, pi_dir)) ||
        str_after(resolved, plan->state_file))
        return rts_fail(err, RTS_USAGE, "%s is part of the state; put the backup elsewhere",
                        resolved);
    return 0;
}

int command_backup(const char *file, jv *reply, struct rts_err *err)
{
    CLEANUP(destination_close) struct destination destination = NO_DESTINATION;
    CLEANUP(backup_free) struct backup backup = { 0 };
    AUTO_FREE char *resolved = str_eq(file, "-") ? NULL : path_resolve(file);
    if (destination_open(file, &destination, err) < 0 ||
        cli_load_plan(&options.config, PLAN_ANY, &backup.plan, err) < 0 ||
        plan_find_pi(&backup.plan, err) < 0 ||
        (resolved && check_place(&backup.plan, resolved, err) < 0))
        return -1;
    store_ops(&backup.plan)->expire_transcripts(&backup.plan, err);
    if (workspaces_list(&backup.plan, &options.channels, &backup.list, err) < 0 ||
        pack_open(&backup.packer, destination.fd, file, err) < 0 ||
        add_manifest(&backup, err) < 0 || add_workspaces(&backup, err) < 0 ||
        pack_finish(&backup.packer, err) < 0 || destination_publish(&destination, err) < 0)
        return rts_context(err, "no backup was made");

    if (backup.packer.cost > MIB(ARCHIVE_DEFAULT_MAX_MB))
        rts_warn(err, "to restore this, pass --max-mb %" PRId64, backup.packer.cost / MIB(1) + 1);
    *reply = JSON_OBJECT_OF("ok", jv_true(), "channels", json_len(backup.channels), "skipped",
                            backup.skipped, "bytes", backup.packer.written, "busy", backup.busy);
    return 0;
}
