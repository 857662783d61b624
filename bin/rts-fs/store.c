/* A copy is on disk before the index names it, and the index before the file changes. */
#include "store.h"

#include "bounds.h"
#include "refusal.h"

#include "base/file.h"
#include "base/text.h"
#include "proc/lock.h"

#define INDEX_NAME "index.json"

/* Whether `path` is in the root, or leads through a link there, which a guest's shell could turn.
 */
static bool is_exposed(const char *path, const char *root)
{
    AUTO_FREE char *real = path_resolve(path);
    if (path_within(real, root) || path_within(root, real))
        return true;
    AUTO_FREE char *part = xstrdup(path);
    for (char *slash; (slash = strrchr(part, '/')) && slash != part;) {
        *slash = '\0';
        AUTO_FREE char *parent = path_parent(part);
        AUTO_FREE char *real_parent = path_resolve(parent);
        struct stat st;
        if (lstat(part, &st) == 0 && S_ISLNK(st.st_mode) && path_within(real_parent, root))
            return true;
    }
    return false;
}

int store_locate(struct store *store, const struct options *options, const struct root *root,
                 struct rts_err *err)
{
    struct digest name = digest_of(span_of(options->session));
    store->options = options;
    store->root = xstrdup(root->host_path);
    store->path = xasprintf("%s/%s", options->state, name.hex);
    if (!*options->state)
        return rts_fail(err, RTS_USAGE, "--state needs a directory");
    if (is_exposed(store->path, root->host_path))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "--state: %s is within the root, where a model could read or forge the "
                        "checkpoints; name a directory outside it",
                        options->state);
    return 0;
}

int store_open(struct store *store, bool make, struct rts_err *err)
{
    if (!make && access(store->path, F_OK) < 0 && errno == ENOENT)
        return 0;
    store->dir = dir_open_private(store->path, "--state", err);
    return store->dir < 0 ? -1 : 0;
}

void store_close(struct store *store)
{
    fd_close(&store->dir);
    free(store->path);
    free(store->root);
    jv_free(store->index);
}

static int lock(const struct store *store, struct rts_err *err)
{
    int r = lock_wait(store->dir, deadline_in(FS_LOCK_TIMEOUT_MS));
    return r < 0 ? refuse_errno(err, r) : 0;
}

static int read_index(struct store *store, struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    int r = file_read_regular(store->dir, INDEX_NAME, 2 * FS_MAX_INDEX_BYTES, &text);
    if (r == -ENOENT)
        return 0;
    if (r < 0)
        return rts_fail_errno(err, r, RTS_BAD_STATE, "cannot be read");
    text_from_file(&text);
    if (journal_parse(buf_span(&text), &store->index, err) < 0)
        return -1;

    /* A root that is gone is taken to have moved here. */
    JV_AUTO ours = json_from_str(store->root);
    const char *theirs = json_get_str(store->index, "root");
    if (str_eq(theirs, json_str(ours)) || json_len(json_peek(store->index, "writes")) == 0 ||
        (access(theirs, F_OK) < 0 && errno == ENOENT))
        return 0;
    return rts_fail(err, RTS_BAD_STATE, "belongs to the root %s; use another --session or --state",
                    theirs);
}

int store_load(struct store *store, struct rts_err *err)
{
    if (store->dir < 0)
        return 0;
    if (lock(store, err) < 0)
        return -1;
    return read_index(store, err) < 0 ? rts_context(err, "%s/" INDEX_NAME, store->path) : 0;
}

/* Removes every file that is not a key of `kept`. */
static int sweep(const struct store *store, jv kept)
{
    AUTO_STRV names = { 0 };
    int r = dir_list(store->dir, &names);
    for (size_t i = 0; r == 0 && i < names.len; i++)
        if (!json_has(kept, names.items[i]))
            r = dir_remove_tree(store->dir, names.items[i]);
    return r;
}

static int put_file(const struct store *store, const char *name, struct span content,
                    struct rts_err *err)
{
    int r = file_replace(store->dir, name, content);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot store a checkpoint") : 0;
}

int store_save(struct store *store, struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, store->index);
    if (put_file(store, INDEX_NAME, buf_span(&text), err) < 0)
        return -1;

    JV_AUTO kept = JSON_OBJECT_OF(INDEX_NAME, jv_true());
    JSON_EACH(it, json_peek(store->index, "writes")) {
        const char *copy = json_get_str(json_peek(it.value, "before"), "sha256");
        if (copy)
            json_set(&kept, copy, jv_true());
    }
    IGNORE(sweep(store, kept)); /* the next save tries again */
    return 0;
}

/* The folder stays: a writer may be waiting for its lock. */
int store_clear(struct store *store, struct rts_err *err)
{
    if (store->dir < 0)
        return 0;
    if (lock(store, err) < 0)
        return -1;
    int r = dir_remove_tree(store->dir, INDEX_NAME) ?: sweep(store, jv_invalid());
    if (r == 0 && fsync(store->dir) < 0)
        r = -errno;
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot clear %s", store->path) : 0;
}

int store_put_copy(struct store *store, struct span content, struct digest *ret,
                   struct rts_err *err)
{
    *ret = digest_of(content);
    return put_file(store, ret->hex, content, err);
}

int store_get_copy(const struct store *store, const char *sha256, struct buf *ret,
                   struct rts_err *err)
{
    int r = file_read_regular(store->dir, sha256, FS_MAX_OPTION, ret);
    struct digest found = digest_of(buf_span(ret));
    if (r == 0 && str_eq(found.hex, sha256))
        return 0;
    return rts_fail(err, RTS_BAD_STATE, "its copy, %s/%s, is missing or damaged", store->path,
                    sha256);
}

bool store_has_write(const struct store *store, const char *turn, const char *path)
{
    JSON_EACH(it, json_peek(store->index, "writes"))
        if (str_eq(json_get_str(it.value, "turn"), turn) &&
            str_eq(json_get_str(it.value, "path"), path))
            return true;
    return false;
}

int store_begin_write(struct store *store, const char *turn, const char *path, jv before,
                      struct span content, struct rts_err *err)
{
    struct digest written = digest_of(content);
    JV_AUTO writes = jv_copy(json_peek(store->index, "writes"));
    json_push_take(&writes, JSON_OBJECT_OF("turn", turn, "path", path, "before", before, "sha256",
                                           &*written.hex, "unfinished", jv_true()));
    json_replace_take(&store->index,
                      JSON_OBJECT_OF("version", json_give(json_integer(JOURNAL_VERSION)), "session",
                                     store->options->session, "root", store->root, "maxFileBytes",
                                     store->options->max_file_bytes, "expired",
                                     json_peek(store->index, "expired"), "writes", writes));
    if (json_size(store->index) > FS_MAX_INDEX_BYTES)
        return rts_fail_because(err, RTS_QUOTA, "checkpoints_full",
                                "this session has too many checkpoints; it must be rewound or "
                                "cleared first");
    return store_save(store, err);
}

int store_end_write(struct store *store, bool happened, struct rts_err *err)
{
    jv all = json_peek(store->index, "writes");
    JV_AUTO last = jv_copy(json_at(all, json_len(all) - 1));
    JV_AUTO writes = json_slice(all, 0, json_len(all) - 1);
    json_delete(&last, "unfinished");
    if (happened)
        json_push(&writes, last);
    json_set(&store->index, "writes", writes);
    journal_retain(&store->index, store->options->max_turns, json_get_str(last, "turn"));
    return store_save(store, err);
}
