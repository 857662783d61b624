/* Runs an operator's tools. Their input comes from a guest, and only ever reaches them as data. */
#include "monitor/call.h"

#include "proc/proc.h"
#include "secret/secret.h"

void call_announce_tool(struct call *call, const char *name)
{
    const struct mcp_server *server = call->permit->server;
    JV_AUTO event = JSON_OBJECT_OF("event", "tool", "name", name, "server",
                                   server ? server->endpoint.server : NULL);
    call->monitor->usage.tool_calls++;
    call->monitor->has_used_tools = true;
    json_push(&call->monitor->called, name);
    if (call->monitor->has_host)
        host_tell(&call->monitor->host, event);
}

jv tool_answer(struct span text, bool refused)
{
    return JSON_OBJECT_OF("text", text, "refused", refused ? jv_true() : jv_invalid());
}

int tool_ask_host(struct call *call, jv details, jv *ret, struct rts_err *err)
{
    JV_AUTO question = JSON_OBJECT_OF("call", "tool", "name", call->permit->tool->name);
    json_extend(&question, details);
    if (call_ask_host(call, question, ret, err) < 0)
        return -1;
    /* An error's text is for the host's own log. It is often an exception, with paths and keys. */
    if (json_has(*ret, "error"))
        return rts_fail(err, RTS_UPSTREAM, "the host answered with an error");
    return 0;
}

int tool_run_command(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    AUTO_STRV env = { 0 };
    AUTO_BUF line = { 0 };
    secret_caller_env(&call->monitor->caller, &env);
    json_dump(&line, input);
    buf_add_char(&line, '\n');

    struct proc_spec spec = { .argv = call->permit->tool->command, .env = strv_list(&env) };
    AUTO_PROC_IO io = {
        .input = buf_span(&line),
        .out.max = call->monitor->grant->max_answer_bytes,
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
