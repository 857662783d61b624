/*
 * Each step names one entry of a folder that was opened beneath the root, with a call that does not
 * follow a link there. A file is never written in place, so neither is its hard link outside.
 */
#include "change.h"

#include "bounds.h"
#include "path.h"
#include "refusal.h"

#include "base/file.h"
#include "proc/lock.h"

#include <stdio.h>

static int open_or_make(int parent, struct span name, bool make)
{
    AUTO_FREE char *entry = xasprintf("%.*s", (int)name.len, name.data);
    int fd = open_beneath(parent, entry, O_RDONLY | O_DIRECTORY);
    if (fd != -ENOENT || !make)
        return fd;
    if (mkdirat(parent, entry, 0777) < 0 && errno != EEXIST)
        return -errno;
    IGNORE(fsync(parent)); /* not every file system can, and the file's own sync will tell */
    return open_beneath(parent, entry, O_RDONLY | O_DIRECTORY);
}

/* Opens the folder of `place`, and gives the name in it. */
static int open_parent(const struct root *root, const struct place *place, bool make,
                       const char **ret_name)
{
    struct span rest = buf_span(&place->path);
    AUTO_CLOSE int dir = open_beneath(root->fd, "", O_RDONLY | O_DIRECTORY);
    while (dir >= 0 && memchr(rest.data, '/', rest.len)) {
        AUTO_CLOSE int parent = fd_take(&dir);
        dir = open_or_make(parent, path_next(&rest, "/"), make);
    }
    /* A writer with another root, within or around ours, would use the same STAGED_NAME. */
    int r = dir >= 0 && rest.len < place->path.len ? lock_wait(dir, deadline_in(FS_LOCK_TIMEOUT_MS))
                                                   : 0;
    *ret_name = rest.data;
    return r < 0 ? r : fd_take(&dir);
}

/* Some file systems have no owners or modes. Where this fails, the file stays ours alone. */
static void set_attributes(int fd, const struct place *place, int mode)
{
    mode_t mask = umask(0);
    umask(mask);
    mode_t usual = place->missing ? 0666 & ~mask : place->st.st_mode;
    if (!place->missing && fchown(fd, place->st.st_uid, place->st.st_gid) < 0)
        IGNORE(fchown(fd, (uid_t)-1, place->st.st_gid));
    /* Never set-user-ID, on content that a model wrote. */
    IGNORE(fchmod(fd, (mode == USUAL_MODE ? usual : (mode_t)mode) & ACCESSPERMS));
}

int change_put(const struct root *root, const struct place *place, struct span content, int mode,
               struct rts_err *err)
{
    const char *name;
    AUTO_CLOSE int dir = open_parent(root, place, true, &name);
    AUTO_CLOSE int fd = dir < 0 ? dir : file_create(dir, STAGED_NAME, content);
    if (fd < 0)
        return refuse_errno(err, fd);
    set_attributes(fd, place, mode);
    if (fsync(fd) < 0 || renameat(dir, STAGED_NAME, dir, name) < 0) {
        int r = -errno;
        unlinkat(dir, STAGED_NAME, 0);
        return refuse_errno(err, r);
    }
    IGNORE(fsync(dir)); /* the change has happened, whatever this says */
    return 0;
}

int change_remove(const struct root *root, const struct place *place, struct rts_err *err)
{
    const char *name;
    AUTO_CLOSE int dir = open_parent(root, place, false, &name);
    if (dir < 0 || unlinkat(dir, name, 0) < 0)
        return refuse_errno(err, dir < 0 ? dir : -errno);
    IGNORE(fsync(dir));
    return 0;
}

void change_sweep(const struct root *root, const struct place *place)
{
    const char *name;
    AUTO_CLOSE int dir = open_parent(root, place, false, &name);
    if (dir >= 0)
        unlinkat(dir, STAGED_NAME, 0);
}
