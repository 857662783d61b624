/* Supplies the files that programs expect of a machine, without showing them the host's own. */
#include "system_files.h"

#include "init/contract.h"

#include "base/file.h"
#include "base/zone.h"

/* If the operator has mounted something at `target` or above it, their mount stands. */
static bool is_taken(const struct sandbox_spec *spec, const char *target)
{
    for (size_t i = 0; i < spec->n_mounts; i++)
        if (path_within(target, spec->mounts[i].target))
            return true;
    return false;
}

/* bwrap writes the file into the root. An engine can only mount one, from the run directory. */
static int add_file(const struct lease *rundir, struct sandbox_spec *spec, const char *target,
                    const char *text)
{
    if (is_taken(spec, target))
        return 0;
    if (!spec->image) {
        STRV_ADD(&spec->files, target, text);
        return 0;
    }
    AUTO_FREE char *source = xasprintf("%s/%s", rundir->path, basename(target));
    AUTO_CLOSE int fd = file_create(rundir->fd, basename(target), span_of(text));
    sandbox_spec_mount(spec, source, target, false);
    return fd < 0 ? fd : 0;
}

/*
 * The command's account comes first, so that it keeps its name even if its id is nobody's. It has a
 * full name too, without which Git refuses to commit.
 */
static int add_accounts(const struct lease *rundir, struct sandbox_spec *spec)
{
    AUTO_FREE char *passwd =
        xasprintf(SANDBOX_USER ":x:%u:%u:" SANDBOX_USER ":" SANDBOX_HOME ":/bin/sh\n"
                               "root:x:0:0::/root:/bin/sh\n"
                               "nobody:x:65534:65534::/:/bin/false\n",
                  geteuid(), getegid());
    AUTO_FREE char *group =
        xasprintf(SANDBOX_USER ":x:%u:\nroot:x:0:\nnogroup:x:65534:\n", getegid());
    return add_file(rundir, spec, "/etc/passwd", passwd)
               ?: add_file(rundir, spec, "/etc/group", group);
}

/* Many images have no time zone data, and their programs would then take any TZ for UTC. */
static void mount_time_zone(struct sandbox_spec *spec)
{
    for (size_t i = 0; spec->image && i < spec->env.len; i++) {
        const char *zone = str_after(spec->env.items[i], "TZ=");
        if (!zone || str_eq(zone, "UTC") || !zone_exists(zone))
            continue;
        AUTO_FREE char *path = xasprintf("/usr/share/zoneinfo/%s", zone);
        if (access(path, R_OK) == 0 && !is_taken(spec, path))
            sandbox_spec_mount(spec, path, path, false);
    }
}

int system_files_mount(const struct lease *rundir, struct sandbox_spec *spec, struct rts_err *err)
{
    int r = add_accounts(rundir, spec);
    /* Docker writes a hosts file of its own, and the host's network comes with the host's file. */
    if (r == 0 && !spec->network && !str_eq(spec->driver, "docker"))
        r = add_file(rundir, spec, "/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n");
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot write in %s", rundir->path);
    mount_time_zone(spec);

    AUTO_FREE char *dir = path_installed("libexec/rts/exec");
    AUTO_FREE char *init = xasprintf("%s/init", dir);
    if (access(init, X_OK) < 0)
        return rts_fail_errno(err, -errno, RTS_SANDBOX_UNAVAILABLE, "uid %u cannot run %s",
                              geteuid(), init);
    sandbox_spec_mount(spec, dir, INIT_DIR, false);
    return 0;
}
