/*
 * PCRE2's limit on steps starts again at each position in a line, so one match can take minutes,
 * and nothing can interrupt it. ITIMER_VIRTUAL counts only time outside the kernel: not reading
 * files, and not waiting for a busy machine. Its signal ends the child.
 */
#include "fence.h"

#include "base/io.h"
#include "proc/proc.h"
#include "json/result.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>

static int start_timer(int64_t ms)
{
    struct itimerval timer = { .it_value = { (time_t)(ms / 1000), ms % 1000 * 1000 } };
    signal(SIGVTALRM, SIG_DFL);
    return setitimer(ITIMER_VIRTUAL, &timer, NULL);
}

struct job {
    fenced_fn *work;
    void *context;
    int64_t budget_ms;
    int64_t *progress; /* shared with the child */
};

static _Noreturn void run_child(const struct job *job, pid_t parent, int out)
{
    cancel_forget();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
        start_timer(job->budget_ms) < 0)
        _exit(EXIT_FAILURE);
    struct rts_err err = { 0 };
    jv reply = jv_object();
    if (job->work(job->context, job->progress, &reply, &err) < 0)
        json_replace_take(&reply, result_failure(&err));
    _exit(start_timer(0) < 0 || json_write(out, reply, NO_DEADLINE) < 0);
}

/* Gives what the child wrote, and its wait status. */
static int run_job(const struct job *job, struct buf *output, int *ret_status)
{
    AUTO_CLOSE_PAIR int ends[2] = { -1, -1 };
    pid_t parent = getpid(), child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return -errno;
    if (child == 0)
        run_child(job, parent, ends[1]);
    fd_close(&ends[1]);
    int r = io_read_all(ends[0], SIZE_MAX / 8, NO_DEADLINE, output);
    if (r < 0)
        kill(child, SIGKILL);
    if (TEMP_FAILURE_RETRY(waitpid(child, ret_status, 0)) < 0)
        return -errno;
    return cancel_requested() ? -ECANCELED : r;
}

int fence_run(fenced_fn *work, void *context, int64_t budget_ms, int64_t *ret_progress, jv *reply,
              struct rts_err *err)
{
    int64_t *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        out_of_memory();
    AUTO_BUF output = { 0 };
    int status = 0;
    int r = run_job(&(struct job){ work, context, budget_ms, progress }, &output, &status);
    *ret_progress = *progress;
    munmap(progress, sizeof *progress);

    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "the search did not finish");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM)
        return 1;
    JV_AUTO result = jv_invalid();
    struct json_bounds bounds = { .max_bytes = output.len };
    if (status != 0 || json_parse(buf_span(&output), &bounds, &result, err) < 0)
        return rts_fail(err, RTS_SYSTEM, "the search ended with status %d", proc_exit_code(status));
    if (json_has(result, "error"))
        return result_adopt_error(json_peek(result, "error"), err);
    json_extend(reply, result);
    return 0;
}
