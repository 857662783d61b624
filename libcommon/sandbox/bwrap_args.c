/* A sandbox's description as bubblewrap options. */
#include "sandbox/driver.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

/* Up to this size, bwrap copies a file in less time than it takes to mount one. */
#define MAX_COPIED_BYTES KIB(256)

/*
 * Glob patterns for what the system's programs need in order to run. Packages link from /usr into
 * /etc, but we cannot follow every such link: /etc/ssl/private, Maven's settings.xml and Java's
 * jmxremote.password are among their targets. So each entry names only files that hold no secret.
 * Each match costs a copy or a mount, so leave out what a program can run without.
 */
static const char *const system_paths[] = {
    "/{usr,bin,sbin,lib,lib32,lib64}",
    "/etc/{alternatives,ld.so.cache,os-release,protocols,services}",
    "/etc/{ssl/openssl.cnf,pki/tls/openssl.cnf,crypto-policies}",
    "/etc/maven/{m2.conf,logging/*}",
    "/etc/R/{Renviron,Makeconf,ldpaths,repositories}",
    "/etc/{fonts,groff/*,manpath.config,ImageMagick-{6,7},texmf/web2c}",
    "/var/lib/{ghostscript,texmf}",
    NULL,
};
static const char *const certificate_paths[] = {
    "/etc/{ssl/certs,ssl/cert.pem,pki/tls/certs,pki/ca-trust,pki/java/cacerts,ca-certificates}",
    NULL,
};
/*
 * Where Debian, Arch and Fedora keep the configuration of each Java, and the same lists for there.
 */
#define JAVA_FOLDERS "/etc/{java*-openjdk,java/*/*/{conf,lib}}"
#define JAVA_PATHS "{logging.properties,security/{java.security,default.policy,policy}}"
#define JAVA_CERTIFICATE_PATHS "security/{blocked.certs,public_suffix_list.dat}"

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

/*
 * Binds the root whole if it has every mount point. Otherwise binds each of its entries, so that
 * the missing mount points can be added.
 */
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

void bwrap_files_close(struct bwrap_files *files)
{
    while (files->count > 0)
        fd_close(&files->fds[--files->count]);
}

/* Takes `fd`, unless that is an error or bwrap can be given no more descriptors. */
static bool copy_file(int *fd, const char *target, struct strv *args, struct bwrap_files *files)
{
    if (*fd < 0 || files->first + files->count == PROC_MAX_FDS)
        return false;
    AUTO_FREE char *number = xasprintf("%zu", files->first + files->count);
    STRV_ADD(args, "--perms", "0644", "--file", number, target);
    files->fds[files->count++] = fd_take(fd);
    return true;
}

static void copy_or_mirror(const char *path, struct strv *args, struct bwrap_files *files)
{
    struct stat st;
    bool is_small = lstat(path, &st) == 0 && S_ISREG(st.st_mode) && st.st_size <= MAX_COPIED_BYTES;
    AUTO_CLOSE int fd = is_small ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (!copy_file(&fd, path, args, files))
        mirror(args, path, path);
}

static int describe_system(const struct sandbox_spec *spec, struct strv *args,
                           struct bwrap_files *files, struct rts_err *err)
{
    for (size_t i = 0; i < spec->files.len; i += 2) {
        AUTO_CLOSE int fd = io_sealed_file(span_of(spec->files.items[i + 1]));
        if (!copy_file(&fd, spec->files.items[i], args, files))
            return rts_fail(err, RTS_SYSTEM, "cannot prepare the sandbox's %s",
                            spec->files.items[i]);
    }

    AUTO_STRV patterns = { 0 };
    CLEANUP(globfree) glob_t javas = { 0 };
    strv_extend(&patterns, system_paths);
    if (!spec->no_certificates)
        strv_extend(&patterns, certificate_paths);
    glob(JAVA_FOLDERS, GLOB_BRACE, NULL, &javas);
    for (size_t i = 0; i < javas.gl_pathc; i++) {
        strv_addf(&patterns, "%s/" JAVA_PATHS, javas.gl_pathv[i]);
        if (!spec->no_certificates)
            strv_addf(&patterns, "%s/" JAVA_CERTIFICATE_PATHS, javas.gl_pathv[i]);
    }
    for (size_t i = 0; i < patterns.len; i++) {
        CLEANUP(globfree) glob_t found = { 0 };
        glob(patterns.items[i], GLOB_BRACE, NULL, &found);
        for (size_t match = 0; match < found.gl_pathc; match++)
            if (!is_replaced(spec, found.gl_pathv[match]))
                copy_or_mirror(found.gl_pathv[match], args, files);
    }
    for (const char *const *path = network_paths; spec->network && *path; path++)
        STRV_ADD(args, "--ro-bind-try", *path, *path);
    return 0;
}

/* Provides the devices of bwrap's --dev, except tty and pts, in a folder of the root. */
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

/* Every tmpfs has a size or is read-only, since by default each may take half of the memory. */
static void describe_mounts(const struct sandbox_spec *spec, struct strv *args)
{
    AUTO_FREE char *size = xasprintf("%" PRId64, spec->tmp_bytes);
    if (!spec->confines_itself)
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

int bwrap_describe(const struct sandbox_spec *spec, struct strv *args, struct bwrap_files *files,
                   struct rts_err *err)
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
    if (spec->system_root && describe_system(spec, args, files, err) < 0)
        return -1;
    describe_mounts(spec, args);

    for (size_t i = 0; i < spec->env.len; i++) {
        AUTO_FREE char *pair = xstrdup(spec->env.items[i]);
        char *value = pair;
        const char *name = strsep(&value, "=");
        STRV_ADD(args, "--setenv", name, value ?: "");
    }
    return 0;
}
