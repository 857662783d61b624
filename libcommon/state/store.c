/* Opening and locking a channel's workspace. The lock is on the directory itself. */
#include "state/files.h"

#include "base/file.h"
#include "proc/lock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

static const struct access_rule {
    bool creates, locks, recovers;
    int64_t turns; /* how many turns' time it waits for the lock */
} rules[] = {
    [STORE_WRITE] = { .creates = true, .locks = true, .recovers = true, .turns = 1 },
    [STORE_READ] = { .locks = true, .recovers = true },
    [STORE_HOLD] = { .locks = true, .turns = RTS_UPKEEP_PATIENCE_TURNS },
    [STORE_CLAIM] = { .creates = true, .locks = true, .turns = RTS_UPKEEP_PATIENCE_TURNS },
    [STORE_IF_IDLE] = { .locks = true },
    [STORE_INSPECT] = { 0 },
    [STORE_PREPARE] = { .creates = true },
};

static int open_workspace(struct store *store, bool create)
{
    const char *name = basename(store->path);
    fd_close(&store->dir);
    store->created = create && mkdirat(store->root, name, 0700) == 0;
    if (create && !store->created && errno != EEXIST)
        return -errno;
    store->dir = openat(store->root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return store->dir < 0 ? -errno : 0;
}

/* The lock's last holder may have removed or replaced the directory that we have open. */
static int is_in_place(const struct store *store)
{
    struct stat held, named;
    if (fstat(store->dir, &held) < 0 ||
        fstatat(store->root, basename(store->path), &named, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int open_and_lock(struct store *store, const struct access_rule *rule, deadline_t deadline)
{
    while (!store->locked) {
        int r = open_workspace(store, rule->creates);
        if (r == -ENOENT && rule->creates && deadline_left_ms(deadline) > 0)
            continue;
        if (r < 0 || !rule->locks)
            return r == -ENOENT && !rule->creates ? 0 : r;
        if (rule->turns == 0 && flock(store->dir, LOCK_EX | LOCK_NB) < 0)
            return 0;
        r = lock_wait(store->dir, deadline) ?: is_in_place(store);
        if (r < 0)
            return r;
        store->locked = r > 0;
    }
    return 0;
}

struct store_root store_workspace_root(jv config)
{
    return (struct store_root){ "workspaceRoot", json_get_str(config, "workspaceRoot"),
                                json_get_int(config, "turnTimeoutMs", 0) };
}

int store_open_in(struct store_root root, const char *name, enum store_access access_wanted,
                  struct store *ret, struct rts_err *err)
{
    const struct access_rule *rule = &rules[access_wanted];
    *ret = (struct store){ .path = xasprintf("%s/%s", root.path, name), .root = -1, .dir = -1 };
    if (!rule->creates && access(root.path, F_OK) < 0 && errno == ENOENT)
        return 0;
    ret->root = dir_open_private(root.path, root.key, err);
    if (ret->root < 0)
        return -1;

    int64_t patience = rule->turns * root.turn_ms;
    int r = open_and_lock(ret, rule, deadline_in(patience));
    if (r == -ETIMEDOUT)
        return rts_fail(err, RTS_BUSY, "the channel was busy with other turns for %" PRId64 " ms",
                        patience);
    if (r < 0)
        return rts_fail_errno(err, r, r == -ENOTDIR || r == -ELOOP ? RTS_BAD_STATE : RTS_SYSTEM,
                              "cannot open the workspace %s", ret->path);
    return 0;
}

int store_open(jv config, const char *channel, enum store_access access_wanted, struct store *ret,
               struct rts_err *err)
{
    struct digest name = store_name(channel);
    if (store_open_in(store_workspace_root(config), name.hex, access_wanted, ret, err) < 0)
        return -1;
    return ret->locked && rules[access_wanted].recovers ? store_recover(ret, err) : 0;
}

bool store_is_channel(const char *name)
{
    size_t length = strspn(name, ALPHABET_HEX);
    return length == sizeof(struct digest) - 1 && !name[length];
}

void store_close(struct store *store)
{
    if (!store->path)
        return;
    if (store->created && store->locked)
        unlinkat(store->root, basename(store->path), AT_REMOVEDIR); /* only if it is empty */
    fd_close(&store->dir);
    fd_close(&store->root);
    free(str_take(&store->path));
}

int store_read(const struct store *store, enum store_part part, jv *ret, struct rts_err *err)
{
    const struct state_file *file = &state_parts[part];
    JV_AUTO found = jv_invalid();
    /* Without the lock we cannot finish a commit that is under way, but we can read it. */
    if (!store->locked && state_file_read(store, &state_journal, &found, err) < 0)
        return -1;
    if (!json_has(found, file->key)) {
        json_replace_take(&found, jv_invalid());
        if (state_file_read(store, file, &found, err) < 0)
            return -1;
    }
    jv array = json_kind(found) == JSON_OBJECT ? json_peek(found, file->key) : found;
    json_replace_take(ret, json_kind(array) == JSON_ARRAY ? jv_copy(array) : jv_array());
    return 0;
}
