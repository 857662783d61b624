/*
 * Decides whether a directory may be shown to strangers as a docs root. The operator is trusted;
 * these checks catch a mistake, such as naming a folder that also holds the config or a key.
 */
#include "toolspec/toolspec.h"

#include "base/file.h"
#include "json/fields.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

int toolspec_refine_root_name(jv *name, struct rts_err *err)
{
    struct span text = json_text(*name);
    return field_require(text.len <= RTS_MAX_NAME_CHARS && strspn(text.data, ALPHABET_ALNUM) > 0 &&
                             strspn(text.data, ALPHABET_ALNUM "_-.") == text.len,
                         "must be 1 to 48 letters, digits, _, - or ., and start with a letter or "
                         "a digit",
                         err);
}

static void add_xdg_place(struct strv *places, const char *variable, const char *under_home)
{
    AUTO_FREE char *base = path_xdg_place(variable, under_home);
    if (base)
        strv_addf(places, "%s/rts", base);
}

static void add_private_places(struct strv *places)
{
    STRV_ADD(places, "/proc", "/sys", "/dev");
    add_xdg_place(places, "XDG_CONFIG_HOME", ".config");
    add_xdg_place(places, "XDG_DATA_HOME", ".local/share");
    add_xdg_place(places, "XDG_STATE_HOME", ".local/state");
    strv_addf(places, "/tmp/rts-%u", geteuid());
    const char *runtime = getenv("XDG_RUNTIME_DIR"), *config = getenv("RTS_CONFIG");
    if (str_after(runtime, "/"))
        strv_addf(places, "%s/rts", runtime);
    AUTO_FREE char *in_home = path_in_home(config);
    if (config && *config)
        strv_add(places, in_home ?: config);
}

static bool holds_home(const char *root, const char *home)
{
    AUTO_FREE char *real = str_after(home, "/") ? path_resolve(home) : NULL;
    return real && path_within(real, root);
}

static int check_resolved(const char *root, const char *const *forbidden, struct rts_err *err)
{
    const struct passwd *account = getpwuid(geteuid());
    if (str_eq(root, "/"))
        return rts_fail(err, RTS_BAD_CONFIG, "is the whole file system");
    if (holds_home(root, getenv("HOME")) || (account && holds_home(root, account->pw_dir)))
        return rts_fail(err, RTS_BAD_CONFIG, "is or holds the home directory");

    AUTO_STRV places = { 0 };
    add_private_places(&places);
    strv_extend(&places, forbidden);
    for (size_t i = 0; i < places.len; i++) {
        AUTO_FREE char *place = path_resolve(places.items[i]);
        if (path_within(root, place) || path_within(place, root))
            return rts_fail(err, RTS_BAD_CONFIG, "is, holds or lies within %s, which is private",
                            place);
    }
    return 0;
}

static int open_root(const char *path, const char *const *forbidden, struct rts_err *err)
{
    if (*path != '/')
        return rts_fail(err, RTS_BAD_CONFIG, "must be an absolute path");
    /* Remove final slashes, because with one lstat() would follow a link instead of seeing it. */
    AUTO_FREE char *bare = xstrdup(path);
    for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/';)
        bare[--end] = '\0';
    AUTO_FREE char *real = path_resolve(bare);
    struct stat st;
    if (lstat(bare, &st) == 0 && S_ISLNK(st.st_mode))
        return rts_fail(err, RTS_BAD_CONFIG, "is a symbolic link; name its target, %s", real);
    if (strstr(bare, "/.") || strstr(real, "/."))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "leads through a name that starts with a dot, as private folders do");
    if (check_resolved(real, forbidden, err) < 0)
        return -1;
    int fd = open(real, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return rts_fail_errno(err, -errno, RTS_BAD_CONFIG, "cannot be opened as uid %u", geteuid());
    return fd;
}

int toolspec_open_docs_root(const char *path, const char *const *forbidden, struct rts_err *err)
{
    int fd = open_root(path, forbidden, err);
    return fd < 0 ? rts_context(err, "%s", path) : fd;
}
