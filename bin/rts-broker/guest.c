/* What the guests' tools share. Distrusts the input, which only ever reaches a program's stdin. */
#include "guest.h"

#include "bounds.h"

#include "base/file.h"
#include "sandbox/sandbox.h"
#include "json/result.h"

static const struct {
    const char *section;
    guest_tool_fn *run;
} sections[] = { { "docs", guest_docs }, { "files", guest_files }, { "shell", guest_shell } };

static jv shortened(jv input, const char *key)
{
    if (!json_has_kind(input, key, JSON_STRING))
        return jv_invalid();
    return json_string(json_text_prefix(json_get_text(input, key), BROKER_MAX_RECORDED_JSON_BYTES));
}

int guest_call(struct call *call, jv input, jv *ret, struct rts_err *err)
{
    deadline_t started = deadline_in(0);
    size_t i = 0;
    while (!str_eq(sections[i].section, json_get_str(call->entry, "section")))
        i++;
    int r = sections[i].run(call, input, ret, err);

    const char *reason = r == 0 ? NULL : *err->reason ? err->reason : error_code_name(err->code);
    json_push_take(&call->monitor->records,
                   JSON_OBJECT_OF("name", json_peek(call->entry, "name"), "root",
                                  json_give(shortened(input, "root")), "path",
                                  json_give(shortened(input, "path")), "ok", (bool)(r == 0),
                                  "reason", reason, "bytes", json_text(*ret).len, "ms",
                                  deadline_in(0) - started));
    return r;
}

int guest_approve(struct call *call, jv input, struct rts_err *err)
{
    if (!call->monitor->grant->host) {
        rts_warn(err, "needs approval, which only a --host can give");
        return rts_fail_because(err, RTS_APPROVAL_REQUIRED, "approval_required",
                                "this needs a person's approval, and nobody can be asked here");
    }
    JV_AUTO question =
        JSON_OBJECT_OF("call", "approve", "name", json_peek(call->entry, "name"), "input", input);
    JV_AUTO said = jv_invalid();
    int r = host_ask(&call->monitor->host, question, call->caller, call->deadline, &said, err);
    if (r < 0 && err->code != RTS_TIMEOUT)
        return -1;
    if (r == 0 && !json_has(said, "error") && json_get_bool(said, "value"))
        return 0;
    return rts_fail_because(err, RTS_REFUSED, "not_approved", "this was not approved%s",
                            r < 0 ? " in time" : "");
}

void guest_add_each(struct strv *argv, const char *flag, jv list)
{
    JSON_EACH(it, list)
        strv_addf(argv, "%s=%s", flag, json_str(it.value));
}

/* What rts-exec kept out of its result is the first line on its stderr that is no warning. */
static void recover_cause(struct buf *said, struct rts_err *err)
{
    for (char *rest = said->data, *line; (line = strsep(&rest, "\n"));) {
        const char *cause = str_after(line, "rts-exec: ");
        if (cause && !str_after(cause, "warning: ")) {
            error_record(err, err->code, "%s", cause);
            return;
        }
    }
}

int guest_run(const struct call *call, const struct strv *argv, jv input, jv *ret,
              struct rts_err *err)
{
    AUTO_FREE char *bin = path_installed("bin");
    AUTO_STRV command = { 0 };
    strv_addf(&command, "%s/%s", bin, argv->items[0]);
    strv_extend(&command, strv_list(argv) + 1);
    AUTO_STRV env = { 0 };
    proc_minimal_env(&env);
    proc_inherit_env(&env, SANDBOX_ENGINE_VARIABLES);
    proc_inherit_env(&env, STR_LIST("LD_LIBRARY_PATH"));

    JV_AUTO request = json_dumped(input);
    struct proc_spec spec = {
        .argv = strv_list(&command),
        .env = strv_list(&env),
        .grace_ms = RTS_STOP_GRACE_MS,
    };
    AUTO_PROC_IO io = {
        .input = json_text(request),
        .out.max = RTS_MAX_BROKER_ANSWER_BYTES,
        .err = { .max = RTS_MAX_BROKER_ANSWER_BYTES, .truncate = true },
    };
    int r = proc_run(&spec, &io, call->deadline);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot run %s", argv->items[0]);
    JV_AUTO result = json_parse_or_absent(buf_span(&io.out.data));
    result_adopt_warnings(result, err);
    if (json_get_bool(result, "ok")) {
        json_replace_take(ret, json_take(&result));
        return 0;
    }
    if (!json_has(result, "error"))
        return rts_fail(err, RTS_SYSTEM, "%s died with status %d", argv->items[0],
                        proc_exit_code(io.status));

    /* What the operator must act on may name their paths, so it is no refusal for the model. */
    result_adopt_error(json_peek(result, "error"), err);
    bool is_operators = error_exit_status(err->code) == RTS_EXIT_OPERATOR;
    if (is_operators && str_eq(err->reason, "withheld"))
        recover_cause(&io.err.data, err);
    if (is_operators)
        error_set_reason(err, "");
    else if (!*err->reason)
        error_set_reason(err, error_code_name(err->code));
    return -1;
}
