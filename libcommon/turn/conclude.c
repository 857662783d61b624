/*
 * Works out how a worker's run went. The worker is hostile, so it cannot choose a failure's words.
 */
#include "turn/turn.h"

#include "base/text.h"
#include "confine/refusals.h"
#include "json/result.h"

/* A worker may pick one of these with error.reason. */
static const struct {
    const char *reason;
    enum rts_code code;
    const char *message;
} reasons[] = {
    { "steps", RTS_CALL_LIMIT, "the model still wanted tools at its last allowed call" },
    { "length", RTS_UPSTREAM,
      "the model reached its output limit before it wrote a reply; raise maxOutputTokens" },
    { "filtered", RTS_UPSTREAM, "the provider's content filter withheld the reply" },
    { "empty", RTS_UPSTREAM, "the model's reply was empty" },
    { "too_long", RTS_UPSTREAM, "the model's reply was too long" },
    { "malformed", RTS_UPSTREAM,
      "the endpoint's answer is not a chat completion; modelUrl is usually the whole URL, ending "
      "in /chat/completions, and another API needs modelApi" },
    { "context", RTS_TOO_LARGE,
      "the model's last tool calls and reasoning do not fit in maxContextBytes" },
};

static int explain_failure(jv output, int exit_code, struct rts_err *err)
{
    jv error = json_peek(output, "error");
    for (size_t i = 0; i < ARRAY_LEN(reasons); i++)
        if (str_eq(json_get_str(error, "reason"), reasons[i].reason))
            return rts_fail_because(err, reasons[i].code, reasons[i].reason, "%s",
                                    reasons[i].message);
    if (error_code_named(json_get_str(error, "code")) == RTS_RESOURCE_LIMIT)
        return rts_fail(err, RTS_RESOURCE_LIMIT, "the worker ran out of memory (limits.memoryMb)");
    if (exit_code > 128)
        return rts_fail(err, RTS_WORKER_FAILED, "the worker was killed by signal %d",
                        exit_code - 128);
    if (exit_code > 0)
        return rts_fail(err, RTS_WORKER_FAILED, "the worker exited with status %d", exit_code);
    return rts_fail(err, RTS_WORKER_FAILED, "the worker reported a failure");
}

static int read_output(const struct proc_io *io, jv report, jv *ret, struct rts_err *err)
{
    jv output = json_peek(json_peek(report, "result"), "output");
    int exit_code = proc_exit_code(io->status);
    if (exit_code == 0 && json_get_bool(output, "ok")) {
        json_set(ret, "output", output);
        return 0;
    }
    if (json_has(report, "failure"))
        return result_adopt_error(json_peek(report, "failure"), err);
    if (exit_code == 0 && !json_has_kind(output, "ok", JSON_BOOL))
        return rts_fail(err, RTS_WORKER_FAILED, "the worker did not print one JSON result");
    return explain_failure(output, exit_code, err);
}

/* Adds what may explain a failure whose cause is not known: a refused system call, or stderr. */
static int add_clues(struct broker *broker, const struct proc_io *io, jv report,
                     struct rts_err *err)
{
    bool flooded =
        io->err.data.len == io->err.max || json_has(json_peek(report, "result"), "overflowed");
    if (err->code != RTS_WORKER_FAILED && err->code != RTS_TIMEOUT)
        return -1;
    AUTO_FREE char *refused = refusals_describe("the worker", buf_span(&io->err.data));
    if (refused)
        error_prefix(err, RTS_NO_ERROR, "%s", refused);
    else if (!flooded)
        proc_quote_stderr(buf_span(&io->err.data), err);
    return front_explain(&broker->front, err);
}

int turn_conclude(int r, struct broker *broker, const struct proc_io *io,
                  struct admission *admission, jv *ret, struct rts_err *err)
{
    JV_AUTO report = jv_invalid();
    r = broker_stop(broker, r, &report, err);
    JV_AUTO spent =
        json_pick(report, STR_LIST("model", "usage", "called", "tools", "sizes", "shown"));
    json_extend(ret, spent);
    /* A monitor that was killed has not said whether a call got through, so the turn counts. */
    if (json_get_bool(report, "served") || !json_has(report, "served"))
        admission->outcome = ADMISSION_SERVED;

    if (r < 0 && err->code == RTS_TIMEOUT)
        error_record(err, RTS_TIMEOUT, "the turn did not finish within turnTimeoutMs");
    if (r < 0 && err->code == RTS_CANCELLED)
        return rts_fail(err, RTS_CANCELLED, "the turn was cancelled");
    return r < 0 || read_output(io, report, ret, err) < 0 ? add_clues(broker, io, report, err) : 0;
}

int turn_check_output(jv output, struct span *ret, struct rts_err *err)
{
    if (!json_get_bool(output, "ok"))
        return explain_failure(output, 0, err);
    struct span text = json_get_text(output, "text");
    if (text_trim(text).len == 0 || text_chars(text) > RTS_MAX_REPLY_CHARS)
        return rts_fail(err, RTS_WORKER_FAILED,
                        "the worker's text must be a string of 1 to %d characters",
                        RTS_MAX_REPLY_CHARS);
    *ret = text;
    return 0;
}
