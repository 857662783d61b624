/* Distrusts every path, and the root's contents, which someone may be changing under us. */
#include "root.h"

#include "bounds.h"
#include "credential.h"
#include "path.h"
#include "refusal.h"

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "tools/tools.h"

#include <limits.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <sys/syscall.h>

int open_beneath(int dir, const char *path, int flags)
{
    /* Beside O_PATH, openat2 refuses flags that would mean nothing. */
    flags |= O_CLOEXEC | (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY | O_LARGEFILE);
    struct open_how how = {
        .flags = (uint64_t)flags,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    long fd = syscall(SYS_openat2, dir, *path ? path : ".", &how, sizeof how);
    return fd < 0 ? -errno : (int)fd;
}

/* Opening a root */

static int require_openat2(struct rts_err *err)
{
    AUTO_CLOSE int top = open("/", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int fd = top < 0 ? -errno : open_beneath(top, "", O_PATH);
    if (fd >= 0)
        return 0;
    return rts_fail_errno(err, fd, RTS_SANDBOX_UNAVAILABLE,
                          "cannot confine paths without openat2, which needs Linux 5.6 and no "
                          "filter that refuses it");
}

/* Windows and some file systems take ".GIT" and ".git. " for ".git". */
static int compile_denied(const struct strv *names, struct regex *ret, struct rts_err *err)
{
    AUTO_BUF pattern = { 0 };
    buf_add_str(&pattern, "^(?:");
    regex_quote(&pattern, span_of(STAGED_NAME));
    for (size_t i = 0; i < names->len; i++) {
        struct span name = span_of(names->items[i]);
        while (name.len > 1 && strchr(". ", name.data[name.len - 1]))
            name.len--;
        buf_add_char(&pattern, '|');
        regex_quote(&pattern, name);
    }
    buf_add_str(&pattern, ")[. ]*$");
    if (regex_compile(buf_span(&pattern), true, ret, err) < 0)
        return rts_fail(err, RTS_USAGE, "--deny: the names are too many, or not UTF-8");
    return 0;
}

int root_open_workspace(const char *path, const struct strv *denied, struct root *ret,
                        struct rts_err *err)
{
    ret->policy = POLICY_WORKSPACE;
    ret->host_path = realpath(path, NULL);
    if (ret->host_path)
        ret->fd = open(ret->host_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (ret->fd < 0)
        return rts_fail_errno(err, -errno, RTS_BAD_CONFIG, "--root: cannot open \"%s\" as uid %u",
                              path, geteuid());
    return require_openat2(err) ?: compile_denied(denied, &ret->denied, err);
}

int root_open_docs(const char *path, const struct strv *forbidden, struct root *ret,
                   struct rts_err *err)
{
    ret->policy = POLICY_DOCS;
    ret->fd = tools_open_docs_root(path, strv_list(forbidden), err);
    return ret->fd < 0 ? -1 : require_openat2(err);
}

void root_close(struct root *root)
{
    fd_close(&root->fd);
    free(root->host_path);
    regex_free(&root->denied);
    *root = ROOT_INIT;
}

bool root_denies(const struct root *root, struct span name)
{
    if (root->policy == POLICY_DOCS)
        return span_starts(name, ".");
    return regex_test(&root->denied, name) != 0;
}

/* Resolving a path */

struct resolver {
    const struct root *root;
    struct place place; /* so far */
    int links;
    struct rts_err *err;
};

static int follow(struct resolver *at, struct span path, bool is_target);

/* `link` is the last name of the path so far, which its target takes the place of. */
static int follow_link(struct resolver *at, int link)
{
    if (at->root->policy == POLICY_DOCS)
        return refuse(at->err, REFUSE_SYMLINK);
    if (++at->links > FS_MAX_LINKS)
        return refuse(at->err, REFUSE_LINK_LOOP);
    char target[PATH_MAX + 1] = "";
    if (readlinkat(link, "", target, PATH_MAX) < 0)
        return refuse_errno(at->err, -errno);

    path_pop(&at->place.path);
    if (*target != '/')
        return follow(at, span_of(target), true);
    if (!path_within(target, at->root->host_path))
        return refuse(at->err, REFUSE_LINK_OUT);
    buf_resize(&at->place.path, 0);
    return follow(at, span_of(target + strlen(at->root->host_path)), true);
}

static int step(struct resolver *at, struct span name, bool is_target)
{
    struct place *place = &at->place;
    if (span_eq(name, span_of("..")))
        return !place->missing && path_pop(&place->path) ? 0 : refuse(at->err, REFUSE_LINK_OUT);
    if (root_denies(at->root, name))
        return refuse(at->err, REFUSE_DENIED);
    path_push(&place->path, name);
    if (name.len > NAME_MAX || place->path.len >= PATH_MAX)
        return refuse(at->err, REFUSE_LONG_PATH);

    AUTO_CLOSE int fd = open_beneath(at->root->fd, place->path.data, O_PATH | O_NOFOLLOW);
    if (fd == -ENOENT) {
        place->missing++;
        return is_target ? refuse(at->err, REFUSE_DANGLING) : 0;
    }
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return refuse_errno(at->err, fd < 0 ? fd : -errno);
    place->missing = 0;
    return S_ISLNK(st.st_mode) ? follow_link(at, fd) : 0;
}

static int follow(struct resolver *at, struct span path, bool is_target)
{
    while (path.len > 0) {
        if (at->links > 0 && cancel_requested()) /* links can make a path very long */
            return refuse_errno(at->err, -ECANCELED);
        struct span name = path_next(&path, "/");
        if (name.len > 0 && !span_eq(name, span_of(".")) && step(at, name, is_target) < 0)
            return -1;
    }
    return 0;
}

static int describe(const struct root *root, struct place *place, struct rts_err *err)
{
    AUTO_CLOSE int fd = open_beneath(root->fd, buf_str(&place->path), O_PATH);
    return fd < 0 || fstat(fd, &place->st) < 0 ? refuse_errno(err, fd < 0 ? fd : -errno) : 0;
}

int root_resolve(const struct root *root, struct span path, struct place *ret, struct rts_err *err)
{
    struct resolver at = { .root = root, .err = err };
    if (follow(&at, path, false) < 0 || (!at.place.missing && describe(root, &at.place, err) < 0)) {
        place_free(&at.place);
        return -1;
    }
    place_free(ret);
    *ret = at.place;
    return 0;
}

void place_free(struct place *place)
{
    buf_free(&place->path);
}

/* Reading a file */

static int require_file(const struct stat *st, struct rts_err *err)
{
    if (S_ISREG(st->st_mode))
        return 0;
    return refuse(err, S_ISDIR(st->st_mode) ? REFUSE_IS_FOLDER : REFUSE_SPECIAL);
}

int place_require_file(const struct place *place, struct rts_err *err)
{
    return place->missing ? refuse(err, REFUSE_MISSING) : require_file(&place->st, err);
}

/* Asking for a byte more than the size finds the end in one call, unless the file has changed. */
static int read_sized(int fd, size_t size, size_t max_bytes, struct buf *into)
{
    buf_resize(into, 0);
    ssize_t n = read(fd, buf_reserve(into, size + 1), size + 1);
    if (n < 0)
        return -errno;
    buf_resize(into, (size_t)n);
    return into->len == size ? 0 : io_read_all(fd, max_bytes, NO_DEADLINE, into);
}

int root_read(const struct root *root, int dir, const char *path, size_t max_bytes,
              struct buf *into, struct rts_err *err)
{
    /* Whatever the caller saw at this path, only the descriptor counts. */
    struct stat st;
    AUTO_CLOSE int fd = open_beneath(dir, path, O_RDONLY);
    if (fd < 0 || fstat(fd, &st) < 0)
        return refuse_errno(err, fd < 0 ? fd : -errno);
    if (require_file(&st, err) < 0)
        return -1;
    if (root->policy == POLICY_DOCS && st.st_nlink != 1) /* its other name could be anywhere */
        return refuse(err, st.st_nlink ? REFUSE_HARD_LINK : REFUSE_CHANGED);
    int r = (uint64_t)st.st_size > max_bytes ? -EFBIG
                                             : read_sized(fd, (size_t)st.st_size, max_bytes, into);
    if (r < 0)
        return r == -EFBIG ? refuse_size(err, max_bytes) : refuse_errno(err, r);
    return 0;
}

bool is_binary(struct span content)
{
    return memchr(content.data, '\0', MIN(content.len, (size_t)FS_BINARY_PROBE_BYTES));
}

/* Spreadsheets on a Mac can still save lines that end in CR alone. */
static void mend_line_ends(struct buf *text)
{
    if (memchr(buf_str(text), '\n', text->len))
        return;
    for (size_t i = 0; i < text->len; i++)
        if (text->data[i] == '\r')
            text->data[i] = '\n';
}

int root_read_text(const struct root *root, int dir, const char *path, size_t max_bytes,
                   struct buf *into, struct rts_err *err)
{
    if (root_read(root, dir, path, max_bytes, into, err) < 0)
        return -1;
    text_from_file(into);
    mend_line_ends(into);
    if (root->policy != POLICY_DOCS)
        return 0;
    if (is_binary(buf_span(into)))
        return refuse(err, REFUSE_BINARY);
    return credential_is_in(buf_span(into)) ? refuse(err, REFUSE_CREDENTIAL) : 0;
}
