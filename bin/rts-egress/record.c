/*
 * Writes audit lines. The only words of a client's in them are a method and a host name. A path
 * could hold a secret, so it is never logged.
 */
#include "record.h"

#include "bounds.h"
#include "failure.h"

#include "audit/audit.h"
#include "base/text.h"
#include "cli/cli.h"

#include <sys/socket.h>

static const char *decision_of(const struct rts_err *failure)
{
    if (!failure)
        return "ok";
    return failure_status(failure) < 500 || failure->code == RTS_BUSY ? "refused" : "failed";
}

/* The report is dropped if rts-exec is not reading, so that it never holds a client up. */
static void report_refusal(const struct request *request, const struct rts_err *why)
{
    bool is_private = why->code == RTS_UNSAFE_URL;
    if (!is_private && !str_in(why->reason, STR_LIST("host", "port")))
        return;
    JV_AUTO report =
        JSON_OBJECT_OF("private", is_private, "port", request->port, "host",
                       text_prefix(span_of(request->host), EGRESS_REPORTED_HOST_BYTES));
    JV_AUTO text = json_dumped(report);
    send(STDERR_FILENO, json_text(text).data, json_text(text).len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void record_write(const struct proxy *proxy, const struct record *record)
{
    const struct request *request = record->request;
    JV_AUTO detail = jv_object();
    if (request && request->host)
        json_replace_take(&detail, JSON_OBJECT_OF("method", request->method, "host", request->host,
                                                  "port", request->port));
    if (record->status)
        json_set(&detail, "status", (int64_t)record->status);
    json_set(&detail, "credential", record->credential);

    struct audit_entry entry = {
        .event = "egress",
        .turn = proxy->turn,
        .route = record->route,
        .decision = decision_of(record->failure),
        .rule = record->failure ? failure_reason(record->failure) : NULL,
        .duration_ms = record->duration_ms,
        .count = record->count,
        .detail = detail,
    };
    struct rts_err lost = { 0 };
    audit_write(&proxy->plan, &proxy->plan.request.caller, &entry, &lost);
    if (lost.n_warnings > 0)
        cli_say("warning: %s", lost.warnings[0]);
    if (proxy->reports_refusals && record->failure && request && request->host)
        report_refusal(request, record->failure);
    if (record->failure && failure_is_private(record->failure))
        cli_say("%s", record->failure->message);
}

bool flood_is_on(const struct flood *flood)
{
    return flood->written >= EGRESS_MAX_AUDITED_REFUSALS;
}

void flood_count(struct flood *flood, bool was_written)
{
    flood->ends = flood->ends ?: deadline_in(EGRESS_FLOOD_WINDOW_MS);
    flood->written += was_written;
    flood->unwritten += !was_written;
}

deadline_t flood_deadline(const struct flood *flood)
{
    return flood->ends ?: NO_DEADLINE;
}

void flood_settle(struct flood *flood, const struct proxy *proxy)
{
    struct rts_err why = { .code = RTS_REFUSED, .reason = "flood" };
    if (flood->unwritten > 0)
        record_write(proxy, &(struct record){ .failure = &why, .count = flood->unwritten });
    *flood = (struct flood){ 0 };
}
