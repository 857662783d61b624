/* Distrusts the tree, which may change while it is walked. */
#include "base/room.h"

#include "base/bounds.h"
#include "base/wait.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#define LISTABLE (S_IRUSR | S_IXUSR)

struct walk {
    struct room quota, used;
    bool reopens;
};

static void stream_close(DIR **stream)
{
    if (*stream)
        closedir(*stream);
}

/* What has gone, or become something else, since it was listed is counted next time. */
static int failure(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -errno;
}

/* A folder that once held many names stays that large, however empty it is now. */
static int64_t room_of_entry(const struct stat *st)
{
    return S_ISDIR(st->st_mode) ? MAX(st->st_blocks * 512 - KIB(64), 0) : room_of_file(st);
}

static bool is_closed(const struct stat *st)
{
    return S_ISDIR(st->st_mode) && (st->st_mode & LISTABLE) != LISTABLE;
}

static int add_folder(int parent, const char *name, int depth, struct walk *walk)
{
    if (depth > RTS_MAX_FOLDER_DEPTH)
        return -ELOOP;
    if (cancel_requested())
        return -ECANCELED;
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    CLEANUP(stream_close) DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    if (!stream)
        return failure();
    int dir = fd_take(&fd), r = 0;

    struct dirent *entry;
    while (r == 0 && !room_exceeds(walk->used, walk->quota) && (entry = readdir(stream))) {
        struct stat st;
        if (str_eq(entry->d_name, ".") || str_eq(entry->d_name, ".."))
            continue;
        walk->used.files++;
        if (fstatat(dir, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0) {
            r = failure();
            continue;
        }
        walk->used.bytes += MIN(room_of_entry(&st), INT64_MAX - walk->used.bytes);
        if (walk->reopens && is_closed(&st))
            IGNORE(fchmodat(dir, entry->d_name, st.st_mode | S_IRWXU, AT_SYMLINK_NOFOLLOW));
        if (S_ISDIR(st.st_mode))
            r = add_folder(dir, entry->d_name, depth + 1, walk);
    }
    return r;
}

int64_t room_of_file(const struct stat *st)
{
    /* The last block is rounded up; more than that was set aside with fallocate. */
    return MAX(st->st_size, st->st_blocks * 512 - MAX(st->st_blksize, KIB(64)));
}

static int measure(int dir, struct walk walk, struct room *ret)
{
    int r = add_folder(dir, ".", 0, &walk);
    if (r == 0)
        *ret = walk.used;
    return r;
}

int room_measure(int dir, struct room quota, struct room *ret)
{
    return measure(dir, (struct walk){ .quota = quota }, ret);
}

int room_measure_reopening(int dir, struct room quota, struct room *ret)
{
    struct stat st;
    if (fstat(dir, &st) == 0 && is_closed(&st))
        IGNORE(fchmod(dir, st.st_mode | S_IRWXU));
    return measure(dir, (struct walk){ .quota = quota, .reopens = true }, ret);
}
