/*
 * Changing several files as one.
 *
 * 1. Each new file is staged under a temporary name, so a full disk fails before anything changes.
 * 2. The journal, which holds them all, is synced and renamed into place. That is the commit.
 * 3. The staged files are synced and renamed, and the journal is removed.
 *
 * A crash in step 3 leaves the journal, from which the next holder of the lock does 1 and 3 again.
 *
 * Making a file and its name durable is the slow part, so the service does that while the model
 * works, with a journal of zeros. The commit is then to overwrite all of it, padded with spaces,
 * and to sync. JSON has no zero byte, so a journal in which one is left was never committed. Steps
 * 1 and 3 follow after the reply.
 */
#include "store/state_file.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

struct stage {
    int dir;
    char *names[STATE_FILES]; /* NULL once renamed, and for a part that does not change */
    int fds[STATE_FILES];
    struct buf journal;
    bool is_journal_only;
};

static void stage_discard(struct stage *stage)
{
    for (size_t i = 0; i < STATE_FILES; i++) {
        if (stage->names[i])
            unlinkat(stage->dir, stage->names[i], 0);
        free(stage->names[i]);
        if (stage->fds[i] > 0)
            fd_close(&stage->fds[i]);
    }
    buf_free(&stage->journal);
}

static int stage_part(struct stage *stage, size_t part, jv value)
{
    const struct state_file *file = &state_parts[part];
    buf_printf(&stage->journal, ",\"%s\":", file->key);
    size_t start = stage->journal.len;
    json_dump(&stage->journal, value);
    if (stage->is_journal_only)
        return 0;

    AUTO_BUF text = { 0 };
    state_file_encode(file, span_from(buf_span(&stage->journal), start), &text);
    stage->names[part] = xasprintf("%s.tmp", file->name);
    int fd = file_create(stage->dir, stage->names[part], buf_span(&text));
    if (fd < 0)
        return fd;
    /* Started now, the write shares the wait for the journal's. */
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    stage->fds[part] = fd;
    return 0;
}

static int stage_parts(struct stage *stage, const jv parts[STATE_FILES])
{
    int r = 0;
    buf_printf(&stage->journal, "{\"version\":%d", STATE_FORMAT_VERSION);
    for (size_t part = 0; r == 0 && part < STATE_FILES; part++)
        if (json_kind(parts[part]) == JSON_ARRAY)
            r = stage_part(stage, part, parts[part]);
    buf_add_char(&stage->journal, '}');
    return r;
}

static int install_part(const struct channel_dir *home, struct stage *stage, size_t part,
                        struct rts_err *err)
{
    const char *name = state_parts[part].name;
    int r = renameat(stage->dir, stage->names[part], stage->dir, name) < 0 ? -errno : 0;
    if (r == -EISDIR && state_file_set_aside(home, name, "it is a directory", err) == 0)
        r = renameat(stage->dir, stage->names[part], stage->dir, name) < 0 ? -errno : 0;
    if (r == 0)
        free(str_take(&stage->names[part]));
    return r;
}

static int install_parts(const struct channel_dir *home, struct stage *stage, struct rts_err *err)
{
    for (size_t part = 0; part < STATE_FILES; part++)
        if (stage->names[part] && fsync(stage->fds[part]) < 0)
            return -errno;
    for (size_t part = 0; part < STATE_FILES; part++) {
        int r = stage->names[part] ? install_part(home, stage, part, err) : 0;
        if (r < 0)
            return r;
    }
    /* The removal needs no sync: applying a journal twice changes nothing. */
    return fsync(stage->dir) < 0 || unlinkat(stage->dir, state_journal.name, 0) < 0 ? -errno : 0;
}

int channel_dir_check_room(struct channel_dir *home, size_t bytes, bool hurries,
                           struct rts_err *err)
{
    size_t blank = hurries ? roundup(bytes, STATE_BLANK_UNIT_BYTES) : 0;
    AUTO_FREE char *zeros = xcalloc(blank + 1, 1);
    /* Free space alone would miss a disk quota, a lack of inodes and a read-only mount. */
    AUTO_FREE char *name = xasprintf("%s%s", state_journal.name, hurries ? "" : ".tmp");
    AUTO_CLOSE int fd = file_create(home->dir, name, (struct span){ zeros, blank });
    if (!hurries)
        unlinkat(home->dir, name, 0);
    home->blank_bytes = blank;
    /* Every byte is written twice, and each file takes at least a block. */
    size_t needed = roundup(2 * bytes + (STATE_FILES + 1) * KIB(4), STATE_BLANK_UNIT_BYTES);
    int r = fd < 0 ? fd : -posix_fallocate(fd, (off_t)blank, (off_t)(needed - blank));
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "the turn was not started: cannot write in %s",
                              home->path);
    return 0;
}

/* Before a channel's first commit, its directory may not be on disk itself. */
static int sync_if_new(const struct channel_dir *home)
{
    bool is_new = faccessat(home->dir, state_parts[STORE_HISTORY].name, F_OK, 0) < 0;
    return is_new && fsync(home->root) < 0 ? -errno : 0;
}

static int open_blank(const struct channel_dir *home)
{
    return openat(home->dir, state_journal.name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
}

void channel_dir_expect_commit(struct channel_dir *home)
{
    AUTO_CLOSE int fd = open_blank(home);
    home->has_synced_blank = ftruncate(fd, (off_t)home->blank_bytes) == 0 && fsync(fd) == 0 &&
                             fsync(home->dir) == 0 && sync_if_new(home) == 0;
}

static int write_journal(const struct channel_dir *home, struct buf *content)
{
    if (!home->has_synced_blank || content->len > home->blank_bytes) {
        if (home->blank_bytes > 0) /* its room is needed */
            unlinkat(home->dir, state_journal.name, 0);
        return sync_if_new(home) ?: file_replace(home->dir, state_journal.name, buf_span(content));
    }
    size_t padding = home->blank_bytes - content->len;
    memset(buf_reserve(content, padding), ' ', padding);
    buf_resize(content, home->blank_bytes);
    AUTO_CLOSE int fd = open_blank(home);
    int r = fd < 0 ? -errno : io_write_all(fd, buf_span(content), NO_DEADLINE);
    return r == 0 && fdatasync(fd) < 0 ? -errno : r;
}

int state_files_commit(const struct channel_dir *home, const jv parts[STATE_FILES],
                       struct rts_err *err)
{
    CLEANUP(stage_discard)
    struct stage stage = { .dir = home->dir, .is_journal_only = home->blank_bytes > 0 };
    int r = stage_parts(&stage, parts) ?: write_journal(home, &stage.journal);
    if (r < 0) {
        unlinkat(home->dir, state_journal.name, 0); /* if only its last sync failed */
        return rts_fail_errno(err, r, RTS_SYSTEM, "nothing was saved: cannot write in %s",
                              home->path);
    }

    r = stage.is_journal_only ? 0 : install_parts(home, &stage, err);
    if (r < 0)
        rts_warn(err, "saved in %s/%s, but the files beside it are not yet updated: %s", home->path,
                 state_journal.name, strerror(-r));
    return 0;
}

int channel_dir_recover(const struct channel_dir *home, struct rts_err *err)
{
    JV_AUTO journal = jv_invalid();
    if (state_file_read(home, &state_journal, &journal, err) < 0)
        return -1;
    if (json_kind(journal) == JSON_ABSENT) {
        unlinkat(home->dir, state_journal.name, 0); /* it may be there, but not committed */
        return 0;
    }

    jv parts[STATE_FILES];
    for (size_t i = 0; i < STATE_FILES; i++)
        parts[i] = json_peek(journal, state_parts[i].key);
    CLEANUP(stage_discard) struct stage stage = { .dir = home->dir };
    int r = stage_parts(&stage, parts) ?: install_parts(home, &stage, err);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot finish the last commit in %s",
                              home->path);
    return 0;
}
