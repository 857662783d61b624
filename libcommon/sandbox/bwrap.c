/* The bwrap driver: limits, the seccomp filter, and telling bwrap's failures from the program's. */
#include "sandbox/driver.h"

#include "base/io.h"
#include "base/text.h"
#include "confine/confine.h"
#include "sandbox/cgroup.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>

/* bwrap's descriptors. It closes each before the program starts. */
enum { ARGS_FD = 3, STATUS_FD, FILTER_FD, SECOND_FILTER_FD, GATE_FD, FD_COUNT };
/* The process limit must leave room for bwrap outside the sandbox and for its init inside. */
enum { OWN_PROCESSES = 2 };

struct bwrap {
    struct cgroup *cgroup, own_cgroup; /* the first is the second, unless the spec has one */
    int64_t cpu_seconds;               /* the CPU limit if there is no cgroup */
    int status; /* lines of JSON from bwrap, which the sandbox cannot write to */
};

static bool is_under_rlimits(const struct sandbox *sandbox)
{
    return str_eq(sandbox->limited_by, "rlimit");
}

/* Returns the extra seccomp filter that these limits need, which is empty if they need none. */
static struct span second_filter_of(const struct sandbox *sandbox)
{
    if (is_under_rlimits(sandbox))
        return filter_no_cgroup;
    return sandbox->spec->limits.writes_only ? filter_quota : span_of(NULL);
}

/* Runs in the child, before bwrap. */
static int enter_limits(void *context)
{
    const struct sandbox *sandbox = context;
    const struct bwrap *bwrap = sandbox->state;
    const struct sandbox_limits *limits = &sandbox->spec->limits;
    int r = confine_limit(RLIMIT_NOFILE, sandbox_open_files(limits), sandbox_open_files(limits));
    if (limits->file_bytes)
        r = r ?: confine_limit(RLIMIT_FSIZE, limits->file_bytes, limits->file_bytes);
    if (cgroup_exists(bwrap->cgroup))
        return r ?: cgroup_join(bwrap->cgroup);
    if (limits->no_rlimits)
        return r;

    int64_t memory = MIB(limits->memory_mb + limits->reserved_mb);
    r = r ?: confine_limit(RLIMIT_DATA, memory, memory);
    r = r ?: confine_limit(RLIMIT_STACK, RTS_SANDBOX_STACK_BYTES, RTS_SANDBOX_STACK_BYTES);
    return r ?: confine_limit(RLIMIT_CPU, bwrap->cpu_seconds, bwrap->cpu_seconds + 1);
}

static void clean_up_orphan(void *context)
{
    const struct sandbox *sandbox = context;
    struct bwrap *bwrap = sandbox->state;
    /* In the keeper these descriptors are already closed, and their numbers may be in use again. */
    for (size_t i = 0; i < CGROUP_CONTROLLERS; i++)
        bwrap->cgroup->dirs[i].fd = -1;
    cgroup_remove(bwrap->cgroup);
    sandbox_orphaned(sandbox->spec);
}

static int choose_limits(struct sandbox *sandbox, struct rts_err *err)
{
    struct bwrap *bwrap = sandbox->state;
    struct sandbox_limits limits = sandbox->spec->limits;
    limits.pids += OWN_PROCESSES;
    bwrap->cgroup = sandbox->spec->kept_cgroup ?: &bwrap->own_cgroup;
    int r = cgroup_exists(bwrap->cgroup)
                ? 0
                : cgroup_create(sandbox->spec->installation, &limits, bwrap->cgroup);
    if (r < 0 && limits.require_cgroup)
        return rts_fail_errno(
            err, r, RTS_SANDBOX_UNAVAILABLE,
            "a cgroup is required, but uid %u cannot make one (start as root "
            "with \"uid\" and \"gid\", or under systemd in a login session or with Delegate=yes)",
            geteuid());
    bwrap->cpu_seconds = sandbox_cpu_seconds(&limits, sandbox->deadline);
    sandbox->limited_by = sandbox_limiter(&limits, r >= 0);
    return 0;
}

/* Options go through a descriptor: argv is public, and they hold the sandbox's environment. */
static int write_options(const struct sandbox *sandbox, bool gated, struct bwrap_files *files,
                         struct rts_err *err)
{
    AUTO_STRV args = { 0 };
    if (bwrap_describe(sandbox->spec, &args, files, err) < 0)
        return -1;
    _Static_assert(ARGS_FD == 3 && GATE_FD == 7, "the numbers below and in launch");
    STRV_ADD(&args, "--json-status-fd", "4");
    if (!sandbox->spec->confines_itself)
        STRV_ADD(&args, "--add-seccomp-fd", "5");
    if (gated)
        STRV_ADD(&args, "--block-fd", "7");
    if (second_filter_of(sandbox).len > 0)
        STRV_ADD(&args, "--add-seccomp-fd", "6");

    AUTO_BUF packed = { 0 };
    for (size_t i = 0; i < args.len; i++)
        buf_add(&packed, (struct span){ args.items[i], strlen(args.items[i]) + 1 });
    int fd = io_sealed_file(buf_span(&packed));
    return fd < 0 ? rts_fail_errno(err, fd, RTS_SYSTEM, "cannot prepare the sandbox") : fd;
}

/*
 * RLIMIT_NPROC counts the whole account unless it is set from within the new user namespace, so
 * bwrap waits at the gate while we set it on the sandbox's init.
 */
static int limit_processes(const struct sandbox *sandbox)
{
    const struct bwrap *bwrap = sandbox->state;
    AUTO_BUF line = { 0 };
    int r = io_read_line(bwrap->status, KIB(4), sandbox->deadline, &line);
    JV_AUTO status = json_parse_or_absent(buf_span(&line));
    pid_t init = (pid_t)json_get_int(status, "child-pid", 0);
    if (r < 0 || init <= 0)
        return r; /* bwrap has failed, and says why when it is collected */

    struct rlimit limit;
    if (getrlimit(RLIMIT_NPROC, &limit) < 0)
        return -errno;
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, (rlim_t)sandbox->spec->limits.pids + 1);
    return prlimit(init, RLIMIT_NPROC, &limit, NULL) < 0 && errno != ESRCH ? -errno : 0;
}

static int launch(struct sandbox *sandbox, int options, bool gated, const struct bwrap_files *files)
{
    struct bwrap *bwrap = sandbox->state;
    AUTO_CLOSE_PAIR int status[2] = { -1, -1 };
    AUTO_CLOSE_PAIR int gate[2] = { -1, -1 };
    if (pipe2(status, O_CLOEXEC) < 0 || (gated && pipe2(gate, O_CLOEXEC) < 0))
        return -errno;
    bool once = !sandbox->spec->confines_itself, twice = second_filter_of(sandbox).len > 0;
    AUTO_CLOSE int filter = once ? io_sealed_file(filter_sandbox) : -1;
    AUTO_CLOSE int second_filter = twice ? io_sealed_file(second_filter_of(sandbox)) : -1;
    if ((once && filter < 0) || (twice && second_filter < 0))
        return once && filter < 0 ? filter : second_filter;

    AUTO_STRV argv = { 0 };
    STRV_ADD(&argv, "bwrap", "--args", "3", "--");
    strv_extend(&argv, strv_list(&sandbox->spec->argv));
    struct proc_spec spec = {
        .argv = strv_list(&argv),
        .fds = { [ARGS_FD] = options, status[1], filter, second_filter, gate[0] },
        .n_fds = files->first + files->count,
        .keep = PROC_KEEP_NAMESPACE,
        .prepare = enter_limits,
        .orphaned = clean_up_orphan,
        .context = sandbox,
    };
    memcpy(spec.fds + files->first, files->fds, files->count * sizeof(int));
    int r = proc_start_io(&spec, sandbox->io, &sandbox->proc);
    bwrap->status = fd_take(&status[0]);
    fd_close(&status[1]);
    if (r == 0 && gated)
        r = limit_processes(sandbox);
    if (r < 0)
        proc_end(&sandbox->proc); /* first, since closing the gate's pipe lets the program start */
    return r;
}

static int bwrap_start(struct sandbox *sandbox, struct rts_err *err)
{
    struct bwrap *bwrap = xcalloc(1, sizeof *bwrap);
    bwrap->status = -1;
    sandbox->state = bwrap;
    if (choose_limits(sandbox, err) < 0)
        return -1;
    bool gated = !cgroup_exists(bwrap->cgroup);
    CLEANUP(bwrap_files_close)
    struct bwrap_files files = {
        .first = gated ? FD_COUNT : FILTER_FD + 1 + (second_filter_of(sandbox).len > 0),
    };
    AUTO_CLOSE int options = write_options(sandbox, gated, &files, err);
    if (options < 0)
        return -1;
    int r = launch(sandbox, options, gated, &files);
    AUTO_FREE char *found = r == -ENOENT ? proc_find("bwrap") : NULL;
    if (r == -ENOENT && !found)
        return rts_fail(err, RTS_SANDBOX_UNAVAILABLE, "bwrap is not on PATH; install bubblewrap");
    return r < 0 ? rts_fail_errno(err, r, RTS_SANDBOX_UNAVAILABLE, "cannot start bwrap") : 0;
}

/* bwrap reports an exit code only if it got as far as running the program. */
static bool program_ran(const struct bwrap *bwrap)
{
    AUTO_BUF status = { 0 };
    IGNORE(io_set_nonblocking(bwrap->status) == 0 && io_read_some(bwrap->status, KIB(4), &status));
    return strstr(buf_str(&status), "\"exit-code\"") != NULL;
}

static int explain_failure(const struct sandbox *sandbox, struct rts_err *err)
{
    struct span said = text_prefix(text_trim(buf_span(&sandbox->io->err.data)), 400);
    if (said.len == 0)
        return rts_fail(err, RTS_SANDBOX_UNAVAILABLE, "bwrap could not start the sandbox");
    const char *hint = "";
    if (strstr(said.data, "namespace") || strstr(said.data, "uid map") ||
        strstr(said.data, "RTM_NEW"))
        hint = "; this account must be allowed to make user namespaces, see rts-sandbox(1)";
    else if (strstr(said.data, "Unknown option"))
        hint = "; rts needs bubblewrap 0.8 or later";
    return rts_fail(err, RTS_SANDBOX_UNAVAILABLE, "cannot start the sandbox: %.*s%s", (int)said.len,
                    said.data, hint);
}

static double children_cpu_seconds(void)
{
    struct rusage usage = { 0 };
    getrusage(RUSAGE_CHILDREN, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

/*
 * RLIMIT_CPU sends SIGXCPU and then SIGKILL. A program could fake either exit status, so we also
 * check that the CPU time was used. Half of it is enough, since the kernel enforces the limit by a
 * coarser clock.
 */
static bool ran_out_of_cpu(struct sandbox *sandbox)
{
    const struct bwrap *bwrap = sandbox->state;
    int signal = proc_exit_code(sandbox->io->status) - 128;
    if (!is_under_rlimits(sandbox) || (signal != SIGXCPU && signal != SIGKILL))
        return false;
    double before = children_cpu_seconds();
    proc_end(&sandbox->proc);
    return children_cpu_seconds() - before >= (double)bwrap->cpu_seconds / 2;
}

static int bwrap_finish(struct sandbox *sandbox, bool exited, struct rts_err *err)
{
    const struct bwrap *bwrap = sandbox->state;
    int status = sandbox->io->status;
    if (exited && status == 0)
        return 0;
    const char *limit = cgroup_limit_hit(bwrap->cgroup);
    if (exited && ran_out_of_cpu(sandbox))
        limit = "cpu";
    if (limit)
        return sandbox_fail_limit(sandbox, limit, err);
    if (exited && WIFEXITED(status) && !program_ran(bwrap))
        return explain_failure(sandbox, err);
    return 0;
}

static void bwrap_release(struct sandbox *sandbox)
{
    struct bwrap *bwrap = sandbox->state;
    proc_dismiss(&sandbox->proc); /* the keeper ends while the cgroup is removed */
    cgroup_remove(&bwrap->own_cgroup);
    fd_close(&bwrap->status);
    free(bwrap);
}

const struct sandbox_driver bwrap_driver = {
    .start = bwrap_start,
    .finish = bwrap_finish,
    .release = bwrap_release,
};
