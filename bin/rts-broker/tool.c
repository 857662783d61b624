/* /tools/<name>: a host tool, run as a command or answered by the host. Distrusts the input. */
#include "guest.h"
#include "routes.h"
#include "serve/monitor.h"

#include "proc/proc.h"
#include "secret/secret.h"

static int rebuild(jv tool, jv body, jv *ret, struct rts_err *err)
{
    (void)tool;
    if (json_kind(body) != JSON_OBJECT)
        return rts_fail(err, RTS_BAD_REQUEST, "a tool's input must be an object");
    json_replace_take(ret, jv_copy(body));
    return 0;
}

static jv answer(struct span text, bool refused)
{
    return JSON_OBJECT_OF("text", text, "refused", refused ? jv_true() : jv_invalid());
}

static int ask_host(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    if (!call->monitor->grant->host)
        return rts_fail(err, RTS_BAD_CONFIG, "is answered by the host, which needs --host");
    JV_AUTO question =
        JSON_OBJECT_OF("call", "tool", "name", json_peek(call->entry, "name"), "input", input);
    JV_AUTO said = jv_invalid();
    if (host_ask(&call->monitor->host, question, call->caller, call->deadline, &said, err) < 0)
        return -1;
    /* An error's text is for the host's own log: it is often an exception, with paths and keys. */
    if (json_has(said, "error"))
        return rts_fail(err, RTS_UPSTREAM, "the host answered with an error");
    bool refused = json_has_kind(said, "refusal", JSON_STRING);
    if (!refused && !json_has_kind(said, "value", JSON_STRING))
        return rts_fail(err, RTS_UPSTREAM, "the host's \"value\" must be a string");
    json_replace_take(ret, answer(json_get_text(said, refused ? "refusal" : "value"), refused));
    return 0;
}

static int run_command(struct call *call, jv input, jv *ret, struct rts_err *err)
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
        .out.max = RTS_MAX_BROKER_ANSWER_BYTES,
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
    json_replace_take(ret, answer(buf_span(&io.out.data), code == 1));
    return 0;
}

static int run_ours(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    JV_AUTO text = jv_invalid();
    int r = guest_call(call, input, &text, err);
    if (r < 0 && !*err->reason)
        return -1;
    if (r < 0)
        memcpy(call->refusal, err->reason, sizeof call->refusal);
    json_replace_take(ret, answer(r < 0 ? span_of(err->message) : json_text(text), r < 0));
    return 0;
}

static int call_tool(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    call_announce_tool(call, json_peek(call->entry, "name"), jv_invalid());
    if (json_has(call->entry, "section"))
        return run_ours(call, input, ret, err);
    return (json_get_bool(call->entry, "host") ? ask_host : run_command)(call, input, ret, err);
}

const struct route route_tools = {
    .path = "/tools/",
    .granted = "tools",
    .rebuild = rebuild,
    .call = call_tool,
};
