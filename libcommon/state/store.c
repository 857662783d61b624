/* Opening and locking a channel's workspace. The lock is on the directory itself. */
#include "state/files.h"

#include "base/file.h"
#include "proc/lock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

static int open_workspace(struct store *store)
{
    fd_close(&store->dir);
    store->dir =
        openat(store->root, basename(store->path), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return store->dir < 0 ? -errno : 0;
}

static int lock_for_writing(struct store *store, deadline_t deadline)
{
    /* The holder that we waited for may have removed the directory that we hold. */
    for (struct stat st = { 0 }; st.st_nlink == 0;) {
        store->created = mkdirat(store->root, basename(store->path), 0700) == 0;
        if (!store->created && errno != EEXIST)
            return -errno;
        int r = open_workspace(store) ?: lock_wait(store->dir, deadline);
        if (r == -ENOENT)
            continue;
        if (r < 0 || fstat(store->dir, &st) < 0)
            return r ?: -errno;
    }
    store->locked = true;
    return 0;
}

static int lock_if_free(struct store *store)
{
    int r = open_workspace(store);
    store->locked = r == 0 && flock(store->dir, LOCK_EX | LOCK_NB) == 0;
    return r == -ENOENT ? 0 : r;
}

int store_open(jv config, const char *channel, enum store_access access_wanted, struct store *ret,
               struct rts_err *err)
{
    const char *root = json_get_str(config, "workspaceRoot");
    *ret = (struct store){
        .path = xasprintf("%s/%s", root, digest_of(span_of(channel)).hex),
        .root = -1,
        .dir = -1,
    };
    if (access_wanted == STORE_READ && access(root, F_OK) < 0 && errno == ENOENT)
        return 0;
    ret->root = dir_open_private(root, "workspaceRoot", err);
    if (ret->root < 0)
        return -1;

    int64_t patience = json_get_int(config, "turnTimeoutMs", 0);
    int r = access_wanted == STORE_READ ? lock_if_free(ret)
                                        : lock_for_writing(ret, deadline_in(patience));
    if (r == -ETIMEDOUT)
        return rts_fail(err, RTS_BUSY, "the channel was busy with other turns for %" PRId64 " ms",
                        patience);
    if (r < 0)
        return rts_fail_errno(err, r, r == -ENOTDIR || r == -ELOOP ? RTS_BAD_STATE : RTS_SYSTEM,
                              "cannot open the workspace %s", ret->path);
    return ret->locked ? journal_recover(ret, err) : 0;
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
