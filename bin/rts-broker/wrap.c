/* rts-broker -- CMD: the middle step of a turn by hand. Distrusts CMD's output, as a worker's. */
#include "commands.h"

#include "base/io.h"
#include "cli/cli.h"
#include "turn/turn.h"
#include "json/result.h"

#include <fcntl.h>
#include <sys/param.h>

enum { CONFIG_FD = 3, REPORT_FD, FD_COUNT };

/* The command gets our environment, from which every secret has been wiped. */
static void build_environment(const struct plan *plan, const char *socket_path, struct strv *env)
{
    for (char **entry = environ; *entry; entry++) {
        AUTO_FREE char *name = xasprintf("%.*s", (int)strcspn(*entry, "="), *entry);
        if (!str_in(name,
                    STR_LIST("RTS_BROKER_SOCKET", "RTS_CHANNEL", "RTS_CONFIG", "RTS_REPORT_FD")))
            strv_add(env, *entry);
    }
    strv_addf(env, "RTS_BROKER_SOCKET=%s", socket_path);
    strv_addf(env, "RTS_CHANNEL=%s", plan->request.caller.channel);
    /* The config as we read it: the file may be root's alone, and we are no longer root. */
    strv_addf(env, "RTS_CONFIG=/dev/fd/%d", CONFIG_FD);
    strv_addf(env, "RTS_REPORT_FD=%d", REPORT_FD);
}

/* What rts-sandbox, if that is what ran, says of its sandbox. */
static jv read_sandbox_report(int fd)
{
    AUTO_BUF text = { 0 };
    IGNORE(io_set_nonblocking(fd) == 0 && io_read_some(fd, KIB(8), &text));
    return json_parse_or_absent(buf_span(&text));
}

static int run_command(const struct broker_order *order, const char *socket_path,
                       const char *const *argv, struct proc_io *io, jv *ret, struct rts_err *err)
{
    JV_AUTO config_text = json_dumped(plan_config(order->plan));
    AUTO_CLOSE int config_fd = io_sealed_file(json_text(config_text));
    AUTO_CLOSE_PAIR int report[2] = { -1, -1 };
    if (config_fd < 0 || pipe2(report, O_CLOEXEC) < 0)
        return rts_fail_errno(err, config_fd < 0 ? config_fd : -errno, RTS_SYSTEM, "cannot run %s",
                              *argv);

    AUTO_STRV env = { 0 };
    build_environment(order->plan, socket_path, &env);
    struct proc_spec spec = {
        .argv = argv,
        .env = strv_list(&env),
        .fds = { [CONFIG_FD] = config_fd, report[1] },
        .n_fds = FD_COUNT,
        .grace_ms = RTS_STOP_GRACE_MS,
    };
    int r = proc_run(&spec, io, order->deadline);
    json_replace_take(ret, read_sandbox_report(report[0]));
    if (r < 0)
        return rts_fail_errno(err, r, RTS_USAGE, "cannot run %s", *argv);
    return json_has(*ret, "error") ? result_adopt_error(json_peek(*ret, "error"), err) : 0;
}

/* *ret is the run for turn_commit, or after a failure what has been spent. */
static int serve_command(struct broker_order *order, struct admission *admission, jv input,
                         const char *const *argv, jv *ret, struct rts_err *err)
{
    const struct plan *plan = order->plan;
    /*
     * A pipeline holds no channel while it runs. Its commit notices if the channel has changed. The
     * exception is for the guests' folder in a shared store, which is copied out and back.
     */
    bool copies = plan_is_shared(plan) && (plan->files.enabled || plan->shell.enabled);
    const char *channel = copies ? plan->request.caller.channel : NULL;
    if (admit_join(admission, channel, plan->turn_timeout_ms, err) < 0 ||
        admit_count(admission, err) < 0 || admit_wait(admission, err) < 0)
        return -1;
    AUTO_STORE store = { .place = admission->shared_place };
    admission->shared_place = (struct store_place){ 0 };
    if (copies && store_ops(plan)->hold(plan, channel, admission->patience, &store, err) < 0)
        return -1;
    order->claim = store.place.claim;
    order->copy = store.copy;
    order->deadline = admit_start(admission, plan->turn_timeout_ms);
    order->max_output_tokens =
        MIN(MAX(json_get_int(input, "outputTokens", 0), 0), plan->job.max_output_tokens);
    AUTO_BROKER broker = { 0 };
    if (turn_screen(order, admission, jv_invalid(), err) < 0 ||
        broker_start(order, OUTPUT_ANY, &broker, err) < 0)
        return -1;

    JV_AUTO described = jv_copy(input);
    int r = broker_describe_tools(&broker, order, &described, err);
    JV_AUTO line = json_kind(input) > JSON_NULL ? json_dumped(described) : jv_invalid();
    AUTO_PROC_IO io = { PROC_SHARE_STDERR, json_text(line),
                        .stdout_fd = broker.front.worker_stdout };
    JV_AUTO said = jv_invalid();
    r = r ?: run_command(order, broker.socket_path, argv, &io, &said, err);
    r = turn_conclude(r, &broker, &io, admission, ret, err);
    if (r == 0)
        json_set(ret, "sandbox", json_peek(said, "sandbox"));
    r = r ?: turn_screen(order, admission, *ret, err);
    return r == 0 && store.ops ? store.ops->commit(&store, (const jv[STORE_PARTS]){ 0 }, err) : r;
}

int command_wrap(struct plan *plan, const char *const *argv, jv *reply, struct rts_err *err)
{
    JV_AUTO input = jv_invalid();
    if (cli_read_request(RTS_MAX_STEP_BYTES, &input, err) < 0)
        return -1;
    if (request_is_settled(input) || (json_get_bool(input, "ok") && json_has(input, "reply"))) {
        json_replace_take(reply, json_take(&input));
        return 0;
    }
    const struct caller *caller = &plan->request.caller;
    JV_AUTO request = jv_invalid();
    JV_AUTO trace = jv_invalid();
    if (request_find(input, &request, err) < 0 || plan_take_request(plan, request, err) < 0)
        return -1;
    AUTO_CLOSE int keys = broker_take_keys(plan, &plan->job, 1, err);
    if (keys < 0 || turn_trace(plan, caller, json_peek(input, "trace"), &trace, err) < 0)
        return -1;

    struct broker_order order = { plan, &plan->job, keys, .trace_id = json_get_str(trace, "id") };
    struct admission admission = { plan, caller, &plan->job };
    JV_AUTO run = jv_invalid();
    int r = serve_command(&order, &admission, json_peek(input, "input"), argv, &run, err);
    admit_end(&admission, err);
    if (r < 0) {
        if (admission.outcome != ADMISSION_UNUSED)
            turn_transcribe(plan, &plan->request, r, run, err);
        turn_audit(plan, caller, trace, r, run, err);
        json_replace_take(reply, json_pick(run, STR_LIST("model", "usage", "tools")));
        return -1;
    }
    json_replace_take(reply, JSON_OBJECT_OF("ok", jv_true(), "request", request, "revision",
                                            json_peek(input, "revision"), "input",
                                            json_peek(input, "input"), "trace", trace));
    json_extend(reply, run);
    return 0;
}
