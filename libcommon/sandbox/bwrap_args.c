/* A sandbox's description as bubblewrap options. */
#include "sandbox/driver.h"

#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

/* What programs need in order to run. Most of /etc is the host's own business. */
static const char *const system_paths[] = {
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/openssl.cnf",
    NULL,
};
static const char *const certificate_paths[] = {
    "/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates", NULL,
};
static const char *const network_paths[] = {
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    NULL,
};

/* Shows `source` read-only at `target`. A link stays a link, and so resolves inside. */
static void mirror(struct strv *args, const char *source, const char *target)
{
    char link[PATH_MAX] = "";
    if (readlink(source, link, sizeof link - 1) > 0)
        STRV_ADD(args, "--symlink", link, target);
    else if (errno == EINVAL)
        STRV_ADD(args, "--ro-bind", source, target);
}

static bool has_mount_point(int root, const char *target)
{
    struct stat st;
    return fstatat(root, target + 1, &st, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISLNK(st.st_mode);
}

/* Whether the spec mounts something of its own at `path`. */
static bool is_replaced(const struct sandbox_spec *spec, const char *path)
{
    return sandbox_spec_find_mount(spec, path) || str_in(path, STR_LIST("/tmp", "/dev", "/proc"));
}

/* One bind if the root has every mount point. Otherwise entry by entry, so that we can add them. */
static int describe_root(const struct sandbox_spec *spec, struct strv *args, struct rts_err *err)
{
    AUTO_CLOSE int root = open(spec->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_STRV names = { 0 };
    int r = root < 0 ? -errno : dir_list(root, &names);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SANDBOX_UNAVAILABLE,
                              "cannot read the sandbox's root %s as uid %u", spec->root, geteuid());

    bool complete = has_mount_point(root, "/tmp") &&
                    (!spec->devices || has_mount_point(root, "/dev")) &&
                    (!spec->proc || has_mount_point(root, "/proc"));
    for (size_t i = 0; i < spec->n_mounts; i++)
        complete = complete && has_mount_point(root, spec->mounts[i].target);
    if (complete)
        STRV_ADD(args, "--ro-bind", spec->root, "/");

    for (size_t i = 0; !complete && i < names.len; i++) {
        AUTO_FREE char *source = xasprintf("%s/%s", spec->root, names.items[i]);
        const char *target = source + strlen(spec->root);
        if (!is_replaced(spec, target))
            mirror(args, source, target);
    }
    return 0;
}

static void describe_system(const struct sandbox_spec *spec, struct strv *args)
{
    for (const char *const *path = system_paths; *path; path++)
        mirror(args, *path, *path);
    for (const char *const *path = certificate_paths; !spec->no_certificates && *path; path++)
        mirror(args, *path, *path);
    if (spec->hosts_link)
        STRV_ADD(args, "--symlink", spec->hosts_link, "/etc/hosts");
    for (const char *const *path = network_paths; spec->network && *path; path++)
        STRV_ADD(args, "--ro-bind-try", *path, *path);
}

/* What bwrap's --dev has, less tty and pts, in a folder of the root. */
static void describe_plain_devices(struct strv *args)
{
    for (const char *const *path = STR_LIST("/dev/null", "/dev/zero", "/dev/full", "/dev/urandom");
         *path; path++)
        STRV_ADD(args, "--dev-bind", *path, *path);
    /* The same device since Linux 5.6, and a link costs less than a mount. */
    STRV_ADD(args, "--symlink", "urandom", "/dev/random");
    STRV_ADD(args, "--symlink", "/proc/self/fd", "/dev/fd", "--symlink", "fd/0", "/dev/stdin",
             "--symlink", "fd/1", "/dev/stdout", "--symlink", "fd/2", "/dev/stderr");
}

/* Every tmpfs is sized or read-only: bwrap's own are each half of the machine's memory. */
static void describe_mounts(const struct sandbox_spec *spec, struct strv *args)
{
    AUTO_FREE char *size = xasprintf("%" PRId64, spec->tmp_bytes);
    STRV_ADD(args, "--size", size, "--perms", "1777", "--tmpfs", "/tmp");
    if (spec->devices && spec->no_terminals)
        describe_plain_devices(args);
    else if (spec->devices)
        STRV_ADD(args, "--dev", "/dev", "--remount-ro", "/dev");
    if (spec->devices)
        STRV_ADD(args, "--size", size, "--perms", "1777", "--tmpfs", "/dev/shm");
    if (spec->proc)
        STRV_ADD(args, "--proc", "/proc");
    for (const struct sandbox_mount *m = spec->mounts; m && m < spec->mounts + spec->n_mounts; m++)
        STRV_ADD(args, m->writable ? "--bind" : "--ro-bind", m->source, m->target);
    STRV_ADD(args, "--remount-ro", "/");
}

int bwrap_describe(const struct sandbox_spec *spec, struct strv *args, struct rts_err *err)
{
    /*
     * Not --unshare-all, which goes on without a user namespace if it cannot have one. Not
     * --new-session either: bwrap already leads a session of its own, and the keeper kills that
     * group, which the sandbox's init must therefore not leave.
     */
    STRV_ADD(args, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts",
             "--unshare-cgroup-try", "--hostname", "sandbox", "--cap-drop", "ALL",
             "--die-with-parent", "--chdir", spec->cwd ?: "/");
    if (!spec->network)
        strv_add(args, "--unshare-net");
    if (spec->own_init)
        strv_add(args, "--as-pid-1");

    if (spec->root && describe_root(spec, args, err) < 0)
        return -1;
    if (spec->system_root)
        describe_system(spec, args);
    describe_mounts(spec, args);

    for (size_t i = 0; i < spec->env.len; i++) {
        AUTO_FREE char *pair = xstrdup(spec->env.items[i]);
        char *value = pair;
        const char *name = strsep(&value, "=");
        STRV_ADD(args, "--setenv", name, value ?: "");
    }
    return 0;
}
