/* Runs our own programs. A model's input only ever reaches their stdin. */
#include "child.h"

#include "bounds.h"

#include "base/file.h"
#include "base/io.h"
#include "json/result.h"

int child_start(const char *program, const struct strv *options, jv input, struct child *ret,
                struct rts_err *err)
{
    AUTO_FREE char *bin = path_installed("bin");
    AUTO_STRV argv = { 0 };
    strv_addf(&argv, "%s/%s", bin, program);
    strv_extend(&argv, strv_list(options));

    AUTO_BUF text = { 0 };
    if (json_kind(input) != JSON_ABSENT)
        json_dump(&text, input);
    AUTO_CLOSE int in = io_sealed_file(buf_span(&text));
    AUTO_CLOSE int out = in < 0 ? in : io_file_to_seal();
    AUTO_CLOSE int log = out < 0 ? out : io_file_to_seal();
    /* The program gets our environment for --inherit-env, and decides what a command sees of it. */
    struct proc_spec spec = {
        .argv = strv_list(&argv),
        .env = (const char *const *)environ,
        .fds = { in, out, log },
        .n_fds = 3,
        .grace_ms = RTS_STOP_GRACE_MS,
    };
    struct proc proc = { 0 };
    int r = log < 0 ? log : proc_start(&spec, &proc);
    if (r < 0)
        return proc_fail_to_run(argv.items[0], r, err);
    *ret = (struct child){ program, proc, fd_take(&out), fd_take(&log) };
    return 0;
}

/* Copies the program's stderr to ours, unless it is a warning that every call would repeat. */
static void relay_log(const struct child *child)
{
    static struct buf last;
    AUTO_BUF said = { 0 };
    if (io_read_sealed(child->log, SERVER_MAX_LOG_BYTES, &said) < 0 || said.len == 0 ||
        span_eq(buf_span(&said), buf_span(&last)))
        return;
    IGNORE(io_write_all(STDERR_FILENO, buf_span(&said), NO_DEADLINE));
    buf_move(&last, &said);
}

int child_collect(struct child *child, deadline_t deadline, struct buf *printed,
                  struct rts_err *err)
{
    int status = 0;
    int r = proc_wait(&child->proc, deadline, &status)
                ?: io_read_sealed(child->out, SERVER_MAX_RESULT_BYTES, printed);
    /*
     * A refusal is for the model alone. Only the runs at our own start have a deadline, and main
     * reports their failures.
     */
    if (r == 0 && deadline == NO_DEADLINE && proc_exit_code(status) != RTS_EXIT_REFUSED)
        relay_log(child);
    child_end(child);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "no answer from %s", child->program);
    if (printed->len == 0)
        return rts_fail(err, RTS_SYSTEM, "%s died with status %d", child->program,
                        proc_exit_code(status));
    return 0;
}

int child_finish(struct child *child, deadline_t deadline, jv *ret, struct rts_err *err)
{
    AUTO_BUF printed = { 0 };
    JV_AUTO result = jv_invalid();
    if (child_collect(child, deadline, &printed, err) < 0)
        return -1;
    if (json_parse(buf_span(&printed), NULL, &result, err) < 0)
        return rts_blame(err, RTS_SYSTEM, "the result of %s", child->program);
    if (!json_get_bool(result, "ok"))
        return result_adopt_error(json_peek(result, "error"), err);
    json_delete(&result, "ok");
    json_delete(&result, "warnings");
    json_replace_take(ret, json_take(&result));
    return 0;
}

void child_end(struct child *child)
{
    if (child->proc.pid <= 0)
        return;
    proc_end(&child->proc);
    fd_close(&child->out);
    fd_close(&child->log);
}
