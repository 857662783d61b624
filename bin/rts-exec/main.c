/* rts-exec: checks a command and runs it in a sandbox. Trusts its flags, and nothing on stdin. */
#include "bounds.h"
#include "init/contract.h"
#include "run.h"
#include "wrap.h"

#include "base/text.h"
#include "cli/cli.h"
#include "sandbox/account.h"
#include "toolspec/toolspec.h"
#include "json/fields.h"

#include <sys/param.h>

static int refine_command(jv *command, struct rts_err *err)
{
    return field_require(text_trim(json_text(*command)).len > 0, "is empty", err);
}

static int read_request(jv *ret, struct rts_err *err)
{
    static const struct field keys[] = {
        { "command", F_STRING, .required = true, .max = EXEC_MAX_COMMAND_CHARS,
          .refine = refine_command },
        { "timeout_ms", F_INT, .min = 1 },
        { 0 },
    };
    if (cli_read_request(RTS_MAX_REQUEST_BYTES, ret, err) < 0)
        return -1;
    return fields_check(*ret, keys, ret, err) < 0 ? rts_context(err, "request") : 0;
}

/* Root may use --check and --describe without --user, since they run no command. */
static int become_account(const struct options *options, struct rts_err *err)
{
    struct account account;
    if (!options->user && (options->check || options->describe))
        return 0;
    if (!options->user && (getuid() == 0 || geteuid() == 0))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "will not run a command as root; name another account with --user UID:GID");
    return account_parse(options->user, &account, err) ?: account_become(account, err);
}

static int approve_and_run(const struct options *options, jv request, bool needs_approval,
                           jv *reply, struct rts_err *err)
{
    AUTO_WORKSPACE workspace = { 0 };
    int64_t timeout_ms = json_get_int(request, "timeout_ms", options->default_timeout_ms);
    struct command_job job = {
        .options = options,
        .workspace = &workspace,
        .command = json_get_str(request, "command"),
        .timeout_ms = MIN(timeout_ms, options->max_timeout_ms),
    };
    if (workspace_open(options, &workspace, err) < 0)
        return -1;
    const char *question =
        options->host_shell ? "run this on the host, with NO sandbox" : "run this in a sandbox";
    if (needs_approval && cli_confirm(question, span_of(job.command), err) < 0)
        return err->code == RTS_APPROVAL_REQUIRED ? rts_context(err, "without --approve") : -1;
    return run_command(&job, reply, err);
}

static int serve(const struct options *options, jv *reply, struct rts_err *err)
{
    if (become_account(options, err) < 0)
        return -1;
    if (options->describe) {
        JV_AUTO tools = toolspec_shell(options->default_timeout_ms, options->max_timeout_ms);
        json_replace_take(reply, JSON_OBJECT_OF("ok", jv_true(), "tools", tools));
        return 0;
    }

    JV_AUTO request = jv_invalid();
    bool waived = false;
    if (read_request(&request, err) < 0 ||
        rules_judge(&options->rules, json_get_str(request, "command"), &waived, err) < 0)
        return -1;
    bool needs_approval = !waived && !options->approve && !options->no_approval;
    if (!options->check)
        return approve_and_run(options, request, needs_approval, reply, err);
    json_replace_take(reply, JSON_OBJECT_OF("ok", jv_true(), "needsApproval", needs_approval));
    return 0;
}

/*
 * With --at, the result must name no host path, because it goes to a model. We do not control how
 * bwrap or an engine words an error, so any message with a slash goes only to stderr.
 */
static void withhold_host_paths(int r, struct rts_err *err)
{
    for (size_t i = 0; i < err->n_warnings; i++)
        cli_say("warning: %s", err->warnings[i]);
    err->n_warnings = 0;
    if (r >= 0 || err->code == RTS_REFUSED || err->code == RTS_BAD_REQUEST ||
        err->code == RTS_NOT_FOUND || !strchr(err->message, '/'))
        return;
    cli_say("%s", err->message);
    error_record(err, err->code, "the shell failed on the host; its stderr says why");
    error_set_reason(err, "withheld");
}

/* Stdout belongs to the command, so a failure of ours is only a line on stderr. */
static int finish_wrapping(int r, const struct options *options, struct rts_err *err)
{
    int status = 0;
    r = r ?: become_account(options, err) ?: wrap_command(options, &status, err);
    cli_complain(r, err);
    return r < 0 ? EXIT_OWN_FAILURE : status;
}

int main(int argc, char **argv)
{
    const struct options *options;
    struct rts_err err = { 0 };
    JV_AUTO reply = jv_invalid();
    int r = options_parse(argc, argv, &options, &err);
    if (options->wraps)
        return finish_wrapping(r, options, &err);
    if (r == 0)
        r = serve(options, &reply, &err);
    if (options->at)
        withhold_host_paths(r, &err);
    return cli_finish(r, reply, &err);
}
