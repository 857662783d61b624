/* One run: a broker for the grant, if there is one, and a sandbox for the script. */
#include "bounds.h"
#include "precheck.h"

#include "audit/audit.h"
#include "base/file.h"
#include "cli/cli.h"
#include "launch/broker.h"
#include "plan/offer.h"

#include <inttypes.h>

#define DEFAULT_IMAGE "rts-precheck:local"
#define IMAGE_PROTOCOL "precheck-1"

/* Even a script that is granted no tools has a front, which parses its output. */
static int start_broker(const struct plan *plan, bool host, deadline_t deadline, struct broker *ret,
                        struct rts_err *err)
{
    const struct job *job = &plan->precheck.job;
    AUTO_CLOSE int keys = broker_take_keys(plan, job, 1, err);
    if (keys < 0)
        return -1;
    if (job->servers.len == 0)
        return front_start(OUTPUT_PRECHECK, NULL, -1, -1, &ret->front, err);
    /*
     * Its deadline is later than the script's, which would otherwise see a timeout as a failed
     * call.
     */
    struct broker_order order = { plan, job, keys, deadline + RTS_STOP_GRACE_MS, host };
    return audit_check(plan, err) ?: broker_start(&order, OUTPUT_PRECHECK, ret, err);
}

/* A schedule's id is anyone's text, and a container's name is not. */
static char *container_name(jv request)
{
    jv id = json_peek(json_peek(request, "schedule"), "id");
    JV_AUTO text = json_kind(id) == JSON_STRING ? jv_copy(id) : json_dumped(id);
    const char *plain = json_text(text).data;
    int length = (int)strspn(plain, ALPHABET_LOWER ALPHABET_DIGITS "_-");
    return xasprintf("roundtable-precheck-%.*s", length < 32 ? length : 32, plain);
}

static int describe_sandbox(const struct plan *plan, jv request, const char *socket_path,
                            struct sandbox_spec *spec, struct rts_err *err)
{
    sandbox_spec_init(spec, plan->driver, plan->run_root, &plan->precheck.sandbox);
    spec->name = container_name(request);
    spec->image = spec->image ?: DEFAULT_IMAGE;
    spec->devices = true;
    strv_addf(&spec->env, "TZ=%s", json_get_str(request, "timeZone"));
    if (socket_path) {
        AUTO_FREE char *dir = path_parent(socket_path);
        sandbox_spec_mount(spec, dir, SANDBOX_BROKER_DIR, false);
    }
    if (spec->argv.len == 0) {
        spec->protocol = IMAGE_PROTOCOL;
        STRV_ADD(&spec->argv, PRECHECK_RUNTIME, PRECHECK_WORKER);
    }
    return str_eq(spec->driver, "bwrap") ? runtime_mount(plan->precheck.runtime, spec, err) : 0;
}

static int keep_the_end(struct buf *data, void *unused)
{
    (void)unused;
    if (data->len > 2 * PRECHECK_KEPT_OUTPUT_BYTES)
        buf_consume(data, data->len - PRECHECK_KEPT_OUTPUT_BYTES);
    return 0;
}

static void show_lines(struct span text)
{
    while (text.len > 0) {
        const char *newline = memchr(text.data, '\n', text.len);
        size_t length = newline ? (size_t)(newline - text.data) : text.len;
        if (length > 0)
            cli_say("console: %.*s", (int)length, text.data);
        text = span_from(text, length + (newline != NULL));
    }
}

static int reword_failure(const struct sandbox_spec *spec, jv request, struct rts_err *err)
{
    if (err->code == RTS_TIMEOUT)
        return rts_fail(err, RTS_TIMEOUT, "the script did not finish within %" PRId64 " ms",
                        json_get_int(request, "timeoutMs", 0));
    if (err->code == RTS_CANCELLED)
        return rts_fail(err, RTS_CANCELLED, "the precheck was cancelled");
    if (err->code != RTS_SANDBOX_UNAVAILABLE)
        return -1;
    if (spec->proc)
        return rts_context(err, "under Bun (Node needs no cgroup)");
    AUTO_FREE char *builder = path_installed("share/rts/scripts/make-precheck-image");
    if (strstr(err->message, spec->image))
        return rts_context(err, "the precheck's image, which %s builds", builder);
    return -1;
}

static int run_sandbox(const struct plan *plan, const struct sandbox_spec *spec, jv request,
                       deadline_t deadline, struct proc_io *io, jv *report, struct rts_err *err)
{
    JV_AUTO input =
        json_pick(request, STR_LIST("script", "firedAt", "timeZone", "today", "schedule"));
    json_set_take(&input, "servers", offer_server_names(&plan->precheck.job));
    JV_AUTO text = json_dumped(input);
    io->input = json_text(text);

    AUTO_SANDBOX sandbox = { 0 };
    int r = sandbox_start(spec, io, deadline, &sandbox, err) ?: sandbox_finish(&sandbox, err);
    json_replace_take(report, sandbox_report(&sandbox));
    return r < 0 ? reword_failure(spec, request, err) : 0;
}

int precheck_run(const struct plan *plan, jv request, bool host, bool show_console, jv *reply,
                 struct rts_err *err)
{
    deadline_t deadline = deadline_in(json_get_int(request, "timeoutMs", 0));
    AUTO_BROKER broker = { 0 };
    if (start_broker(plan, host, deadline, &broker, err) < 0)
        return -1;

    AUTO_SANDBOX_SPEC spec = { 0 };
    AUTO_PROC_IO io = { .stdout_fd = broker.front.worker_stdout,
                        .err = { .max = SIZE_MAX, .on_data = keep_the_end } };
    JV_AUTO sandbox = jv_invalid();
    JV_AUTO report = jv_invalid();
    int r = describe_sandbox(plan, request, broker.socket_path, &spec, err)
                ?: run_sandbox(plan, &spec, request, deadline, &io, &sandbox, err);
    r = broker_stop(&broker, r, &report, err);
    jv printed = json_peek(report, "result");
    if (show_console) {
        show_lines(json_get_text(printed, "console"));
        show_lines(buf_span(&io.err.data));
    }

    bool under_rlimits = str_eq(json_get_str(sandbox, "limits"), "rlimit");
    if (r < 0 || verdict_read(&io, printed, under_rlimits, reply, err) < 0) {
        if (!verdict_blames_script(err))
            return -1;
        cli_say("waking, since the script failed: %s", err->message);
        json_replace_take(reply, verdict_of_failure(err));
    }
    int64_t calls = json_get_int(json_peek(report, "usage"), "toolCalls", 0);
    json_set_take(reply, "usage", JSON_OBJECT_OF("toolCalls", calls));
    json_set(reply, "sandbox", sandbox);
    return 0;
}
