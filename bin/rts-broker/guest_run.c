/*
 * Runs rts-fs and rts-exec for a guest. The guest's input only ever reaches their stdin. The
 * channel's workspace is not trusted, because an earlier sandbox may have written to it.
 */
#include "guest.h"

#include "base/file.h"
#include "launch/exec.h"
#include "plan/offer.h"
#include "store/channel_dir.h"
#include "json/result.h"

#include <inttypes.h>
#include <sys/stat.h>

int guest_add_folder(const struct monitor *monitor, struct strv *argv, struct rts_err *err)
{
    const struct plan *plan = monitor->plan;
    const char *channel = plan->request.caller.channel;
    if (monitor->copy && store_ops(plan)->lay_out_folder(plan, channel, monitor->copy, err) < 0)
        return -1;
    AUTO_FREE char *workspaces =
        monitor->copy ? path_parent(monitor->copy) : xstrdup(plan->workspace_root);
    struct digest name = channel_dir_name(channel);
    AUTO_FREE char *path = xasprintf("%s/%s/" GUEST_FOLDER, workspaces, name.hex);
    AUTO_CLOSE int root = dir_open_private(workspaces, "workspaceRoot", err);
    if (root < 0)
        return -1;
    AUTO_CLOSE int workspace = dir_open_or_make(root, name.hex);
    AUTO_CLOSE int folder = workspace < 0 ? workspace : dir_reclaim(workspace, GUEST_FOLDER);
    if (folder == -ENOTDIR || folder == -ELOOP)
        return rts_fail(err, RTS_BAD_STATE, "%s is a link or a file, not a folder; remove it",
                        path);
    if (folder < 0)
        return rts_fail_errno(err, folder, RTS_SYSTEM, "cannot open %s", path);
    IGNORE(fchmod(folder, 0700)); /* a guest's shell may have opened it to others */

    /* Passing a path is safe: guests can change the folder's content, but cannot replace it. */
    STRV_ADD(argv, "--root", path);
    strv_addf(argv, "--quota-bytes=%" PRId64, plan->files.max_bytes);
    strv_addf(argv, "--quota-files=%" PRId64, plan->files.max_files);
    return 0;
}

int guest_approve(struct call *call, jv input, struct rts_err *err)
{
    if (!call->monitor->has_host) {
        rts_warn(err, "needs approval, which only a --host can give");
        return rts_fail_because(err, RTS_APPROVAL_REQUIRED, "approval_required",
                                "this needs a person's approval, and nobody can be asked here");
    }
    JV_AUTO question =
        JSON_OBJECT_OF("call", "approve", "name", call->permit->tool->name, "input", input);
    JV_AUTO said = jv_invalid();
    int r = call_ask_host(call, question, &said, err);
    if (r < 0 && err->code != RTS_TIMEOUT)
        return -1;
    if (r == 0 && !json_has(said, "error") && json_get_bool(said, "value"))
        return 0;
    return rts_fail_because(err, RTS_REFUSED, "not_approved", "this was not approved%s",
                            r < 0 ? " in time" : "");
}

void guest_add_each(struct strv *argv, const char *flag, const char *const *list)
{
    for (; list && *list; list++)
        strv_addf(argv, "%s=%s", flag, *list);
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

int guest_run(const struct strv *argv, jv input, deadline_t deadline, jv *ret, struct rts_err *err)
{
    AUTO_FREE char *bin = path_installed("bin");
    AUTO_STRV command = { 0 };
    strv_addf(&command, "%s/%s", bin, argv->items[0]);
    strv_extend(&command, strv_list(argv) + 1);
    AUTO_STRV env = { 0 };
    exec_environment(&env);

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
    int r = proc_run(&spec, &io, deadline);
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
