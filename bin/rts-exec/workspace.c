/* Opens the workspace. Distrusts the links and closed folders that earlier commands left there. */
#include "workspace.h"

#include "system_files.h"

#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

/* The path must be absolute, with no "." or ".." that would lead somewhere unexpected. */
static int settle_mount_point(const char *given, char **ret, struct rts_err *err)
{
    AUTO_FREE char *copy = xstrdup(given);
    AUTO_BUF path = { 0 };
    bool plain = *given == '/';
    for (char *rest = copy, *segment; (segment = strsep(&rest, "/"));) {
        plain = plain && !str_in(segment, STR_LIST(".", ".."));
        if (*segment)
            buf_printf(&path, "/%s", segment);
    }
    if (!plain || path.len == 0)
        return rts_fail(err, RTS_USAGE, "--at takes a plain absolute path other than the root");
    *ret = xstrdup(path.data);
    return 0;
}

static int open_root(const char *root, bool has_quota)
{
    struct stat st;
    /* A command may have closed the folder to us. Reopen it, as measuring does for those inside. */
    if (has_quota && stat(root, &st) == 0 && S_ISDIR(st.st_mode) && access(root, R_OK | X_OK) < 0)
        IGNORE(chmod(root, st.st_mode | S_IRWXU));
    AUTO_CLOSE int fd = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || access(root, X_OK) < 0 ? -errno : fd_take(&fd);
}

static int settle_cwd(const char *given, struct workspace *workspace, struct rts_err *err)
{
    AUTO_FREE char *joined = xasprintf("%s/%s", workspace->root, given);
    AUTO_FREE char *real = path_resolve(joined);
    struct stat st;
    if (*given == '/' || !path_within(real, workspace->root))
        return rts_fail(err, RTS_USAGE, "--cwd takes a relative path that stays in the workspace");
    if (stat(real, &st) < 0 || !S_ISDIR(st.st_mode))
        return rts_fail(err, RTS_NOT_FOUND, "the workspace has no folder \"%s\" to start in",
                        given);
    workspace->cwd = xasprintf("%s%s", workspace->at, real + strlen(workspace->root));
    return 0;
}

int workspace_open(const struct options *options, struct workspace *ret, struct rts_err *err)
{
    if (!options->root) {
        ret->cwd = xstrdup(SANDBOX_HOME);
        return 0;
    }
    ret->root = path_resolve(options->root);
    ret->fd = open_root(ret->root, options->quota.bytes || options->quota.files);
    int r = *options->root ? ret->fd : -ENOENT;
    if (r < 0)
        return rts_fail_errno(err, r, RTS_USAGE, "--root: uid %u cannot open it", geteuid());
    if (str_eq(ret->root, "/"))
        return rts_fail(err, RTS_USAGE, "--root: must be a folder, not the whole machine");
    if (!options->at)
        ret->at = xstrdup(ret->root);
    else if (settle_mount_point(options->at, &ret->at, err) < 0)
        return -1;
    return settle_cwd(options->cwd ?: ".", ret, err);
}

void workspace_close(struct workspace *workspace)
{
    if (workspace->root)
        fd_close(&workspace->fd);
    free(workspace->root);
    free(workspace->at);
    free(workspace->cwd);
}
