/* The two ways in which an operator's tool is answered. The input is a guest's, and stays data. */
#include "serve/tool.h"

#include "proc/proc.h"
#include "secret/secret.h"

jv tool_answer(struct span text, bool refused)
{
    return JSON_OBJECT_OF("text", text, "refused", refused ? jv_true() : jv_invalid());
}

int tool_ask_host(struct call *call, jv details, jv *ret, struct rts_err *err)
{
    if (!call->monitor->grant->host)
        return rts_fail(err, RTS_BAD_CONFIG, "is answered by the host, which needs --host");
    JV_AUTO question = JSON_OBJECT_OF("call", "tool", "name", json_peek(call->entry, "name"));
    JV_AUTO said = jv_invalid();
    json_extend(&question, details);
    if (host_ask(&call->monitor->host, question, call->caller, call->deadline, &said, err) < 0)
        return -1;
    /* An error's text is for the host's own log: it is often an exception, with paths and keys. */
    if (json_has(said, "error"))
        return rts_fail(err, RTS_UPSTREAM, "the host answered with an error");
    json_replace_take(ret, json_take(&said));
    return 0;
}

int tool_run_command(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    AUTO_STRV argv = { 0 };
    AUTO_STRV env = { 0 };
    AUTO_BUF line = { 0 };
    json_to_strv(json_peek(call->entry, "command"), &argv);
    secret_caller_env(call->caller, &env);
    json_dump(&line, input);
    buf_add_char(&line, '\n');

    struct proc_spec spec = { .argv = strv_list(&argv), .env = strv_list(&env) };
    AUTO_PROC_IO io = {
        .input = buf_span(&line),
        .out.max = call_max_answer_bytes(call),
        .err.truncate = true,
    };
    int r = proc_run(&spec, &io, call->deadline);
    if (r == -EFBIG)
        return rts_fail(err, RTS_UPSTREAM, "%s printed more than %zu bytes", spec.argv[0],
                        io.out.max);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_UPSTREAM, "cannot run %s", spec.argv[0]);
    int code = proc_exit_code(io.status);
    if (code > 1)
        return rts_fail(err, RTS_UPSTREAM, "%s exited with status %d", spec.argv[0], code);
    json_replace_take(ret, tool_answer(buf_span(&io.out.data), code == 1));
    return 0;
}
