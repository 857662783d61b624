/* The request on stdin and the result on stdout. Distrusts stdin, and any text bound for stderr. */
#include "cli/cli.h"

#include "base/io.h"
#include "base/text.h"
#include "json/result.h"

#include <stdarg.h>
#include <stdio.h>

static int require_object(jv request, struct rts_err *err)
{
    if (json_kind(request) == JSON_OBJECT)
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST, "must be a JSON object, not %s",
                    json_kind_name(json_kind(request)));
}

int cli_read_request(size_t max_bytes, jv *ret, struct rts_err *err)
{
    if (isatty(STDIN_FILENO))
        return rts_fail(err, RTS_USAGE, "expects a JSON request on stdin, which is a terminal");
    struct json_bounds bounds = { .max_bytes = max_bytes };
    if (json_read(STDIN_FILENO, &bounds, NO_DEADLINE, ret, err) < 0 ||
        require_object(*ret, err) < 0)
        return rts_context(err, "request");
    return 0;
}

int cli_read_request_line(size_t max_bytes, jv *ret, struct rts_err *err)
{
    AUTO_BUF line = { 0 };
    int r = io_read_line(STDIN_FILENO, max_bytes, NO_DEADLINE, &line);
    if (r < 0 && r != -EFBIG) /* json_parse names the limit */
        return rts_fail_errno(err, r, RTS_BAD_REQUEST, "cannot read the request");
    struct json_bounds bounds = { .max_bytes = max_bytes };
    if (json_parse_file(&line, &bounds, ret, err) < 0 || require_object(*ret, err) < 0)
        return rts_context(err, "request (the first line of stdin)");
    if (cancel_watch(STDIN_FILENO, POLLRDHUP) < 0)
        return rts_fail(err, RTS_USAGE,
                        "--host needs stdin to be a pipe or a socket that stays open");
    return 0;
}

void cli_say(const char *format, ...)
{
    char text[2 * RTS_MAX_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    AUTO_BUF line = { 0 };
    buf_printf(&line, "%s: ", program_invocation_short_name);
    text_escape(&line, span_of(text));
    buf_add_char(&line, '\n');
    IGNORE(io_write_all(STDERR_FILENO, buf_span(&line), NO_DEADLINE));
}

jv cli_result(int r, jv reply, const struct rts_err *err)
{
    jv result = jv_copy(reply);
    JV_AUTO failure = r < 0 ? result_failure(err) : jv_invalid();
    json_extend(&result, failure);
    if (json_kind(result) != JSON_ABSENT)
        result_add_warnings(&result, err);
    return result;
}

void cli_complain(int r, const struct rts_err *err)
{
    for (size_t i = 0; i < err->n_warnings; i++)
        cli_say("warning: %s", err->warnings[i]);
    if (r < 0 && err->code == RTS_USAGE)
        cli_say("%s; try %s --help", err->message, program_invocation_short_name);
    else if (r < 0)
        cli_say("%s", err->message);
}

int cli_finish(int r, jv reply, const struct rts_err *err)
{
    cli_complain(r, err);
    JV_AUTO result = cli_result(r, reply, err);
    if (json_kind(result) == JSON_ABSENT)
        return RTS_EXIT_OK;

    /* A cancelled run still owes its result, but not to a reader that has stopped reading. */
    deadline_t deadline = cancel_requested() ? deadline_in(RTS_STOP_GRACE_MS) : NO_DEADLINE;
    cancel_hold();
    int written = json_write(STDOUT_FILENO, result, deadline);
    cancel_release();
    if (written < 0) {
        cli_say("cannot write the result: %s", strerror(-written));
        return RTS_EXIT_OPERATOR;
    }
    if (json_get_bool(result, "ok"))
        return RTS_EXIT_OK;
    const char *code = json_get_str(json_peek(result, "error"), "code");
    return (int)error_exit_status(error_code_named(code));
}
