/* Distrusts the tree, which may change while it is walked. */
#include "base/room.h"

#include "base/bounds.h"
#include "base/wait.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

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

static int add_folder(int parent, const char *name, int depth, struct room quota, struct room *used)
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
    while (r == 0 && !room_exceeds(*used, quota) && (entry = readdir(stream))) {
        struct stat st;
        if (str_eq(entry->d_name, ".") || str_eq(entry->d_name, ".."))
            continue;
        used->files++;
        if (fstatat(dir, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            r = failure();
        else if (S_ISDIR(st.st_mode))
            r = add_folder(dir, entry->d_name, depth + 1, quota, used);
        else
            used->bytes += MIN(room_of_file(&st), INT64_MAX - used->bytes);
    }
    return r;
}

int64_t room_of_file(const struct stat *st)
{
    /* The last block is rounded up; more than that was set aside with fallocate. */
    return MAX(st->st_size, st->st_blocks * 512 - MAX(st->st_blksize, KIB(64)));
}

int room_measure(int dir, struct room quota, struct room *ret)
{
    struct room used = { 0 };
    int r = add_folder(dir, ".", 0, quota, &used);
    if (r == 0)
        *ret = used;
    return r;
}
