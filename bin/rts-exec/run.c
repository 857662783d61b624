/*
 * Runs one command and reports how it ended. Distrusts the command, though nothing can protect us
 * from a command in a host shell.
 */
#include "run.h"

#include "environment.h"
#include "layout.h"

#include "cli/cli.h"

#include <inttypes.h>

/* No wait status has this value, so it remains after a command that we killed. */
enum { NOT_EXITED = -1 };

struct run {
    const struct command_job *job;
    struct output output;
    bool stopped_by_quota;
    jv notes; /* the result's "timedOut", "aborted", "limit" and "note" */
};

static void run_free(struct run *run)
{
    output_free(&run->output);
    jv_free(run->notes);
}

static void add_note_take(struct run *run, const char *key, jv value, const char *sentence)
{
    const char *before = json_get_str(run->notes, "note");
    jv note = json_format("%s%s%s", before ?: "", before ? " " : "", sentence);
    json_set_take(&run->notes, key, value);
    json_set_take(&run->notes, "note", note);
}

static struct proc_io *fresh_io(struct run *run)
{
    output_free(&run->output);
    output_init(&run->output, run->job->options->output);
    run->output.io.status = NOT_EXITED;
    return &run->output.io;
}

static int run_on_host(struct run *run, struct rts_err *err)
{
    const struct command_job *job = run->job;
    AUTO_STRV env = { 0 };
    environment_build(job->options, &env);
    struct proc_spec spec = {
        .argv = STR_LIST("/bin/sh", "-c", "--", job->command),
        .env = strv_list(&env),
        .cwd = job->workspace->cwd,
        .keep = PROC_KEEP_ALL,
    };
    int r = proc_run(&spec, fresh_io(run), deadline_in(job->timeout_ms));
    if (r < 0 && r != -ETIMEDOUT && r != -ECANCELED)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot run /bin/sh");
    return 0;
}

/* A timeout or a limit is part of the command's result. We fail only if the sandbox itself does. */
static int run_spec(struct run *run, const struct sandbox_spec *spec, const struct quota *quota,
                    struct rts_err *err)
{
    AUTO_SANDBOX sandbox = { 0 };
    int r = sandbox_start(spec, fresh_io(run), deadline_in(run->job->timeout_ms), &sandbox, err)
                ?: sandbox_finish(&sandbox, err);
    run->stopped_by_quota = quota->state != DISK_KEPT;
    if (r == 0 || err->code == RTS_TIMEOUT || err->code == RTS_CANCELLED ||
        (err->code == RTS_SYSTEM && run->stopped_by_quota))
        return 0;
    if (err->code != RTS_RESOURCE_LIMIT)
        return -1;
    const char *sentence = str_eq(err->reason, "memory") ? "The sandbox ran out of memory."
                           : str_eq(err->reason, "pids") ? "The sandbox ran out of processes."
                                                         : "The sandbox ran out of CPU time.";
    add_note_take(run, "limit", json_from_str(err->reason), sentence);
    return 0;
}

static int run_sandboxed(struct run *run, struct rts_err *err)
{
    const struct command_job *job = run->job;
    AUTO_LAYOUT layout = { 0 };
    if (layout_sandbox(job->options, job->workspace, &layout, err) < 0)
        return -1;
    if (layout.proxy.socket_path && !layout.spec.image)
        sandbox_make_room();
    if (layout.proxy.socket_path && proxy_start(&layout.proxy, err) < 0)
        return -1;
    STRV_ADD(&layout.spec.argv, "--", job->command);

    int r = run_spec(run, &layout.spec, &layout.quota, err);
    if (r < 0 && layout_drop_proc(&layout, err))
        r = run_spec(run, &layout.spec, &layout.quota, err);
    for (const char *line; (line = proxy_next_report(&layout.proxy));)
        cli_say("%s", line);
    JV_AUTO sentence = quota_conclude(&layout.quota);
    if (json_str(sentence))
        add_note_take(run, "limit", json_from_str("quota"), json_str(sentence));
    return r;
}

static void explain_kill(struct run *run)
{
    AUTO_FREE char *late =
        xasprintf("The command was killed at its timeout of %" PRId64 " ms.", run->job->timeout_ms);
    if (run->stopped_by_quota)
        add_note_take(run, "limit", json_from_str("quota"), "The command was killed.");
    else if (cancel_requested())
        add_note_take(run, "aborted", jv_true(), "The command was killed, since it was cancelled.");
    else
        add_note_take(run, "timedOut", jv_true(), late);
}

int run_command(const struct command_job *job, jv *ret, struct rts_err *err)
{
    CLEANUP(run_free) struct run run = { .job = job, .notes = jv_object() };
    if (cancel_requested())
        return rts_fail(err, RTS_CANCELLED, "cancelled before the command started");
    if ((job->options->host_shell ? run_on_host : run_sandboxed)(&run, err) < 0)
        return -1;

    int status = run.output.io.status;
    if (status == NOT_EXITED)
        explain_kill(&run);
    JV_AUTO exit_code = status == NOT_EXITED ? jv_null() : json_integer(proc_exit_code(status));
    jv result = JSON_OBJECT_OF("ok", jv_true(), "exitCode", exit_code, "stdout", "", "stderr", "");
    json_extend(&result, run.notes);
    output_add(&run.output, &result);
    json_replace_take(ret, result);
    return 0;
}
