/* rts-broker --attached: the monitor of a turn or a precheck, which takes one call at a time. */
#include "commands.h"
#include "mcp.h"
#include "routes.h"

#include "cli/cli.h"
#include "monitor/bounds.h"
#include "monitor/monitor.h"
#include "json/result.h"

static void serve_call(struct monitor *monitor, const struct note *note, struct rts_err *err)
{
    struct refusal refusal = monitor_admit(monitor, note);
    if (refusal.status) {
        monitor_refuse(monitor, note, refusal, err);
        return;
    }
    const char *path = note->permit->logged_as;
    struct rts_err outcome = { 0 };
    int r = monitor_answer(monitor, note, &outcome);
    for (size_t i = 0; i < outcome.n_warnings; i++)
        rts_warn(err, "%s: %s", path, outcome.warnings[i]);
    if (r < 0 && outcome.code != RTS_CANCELLED && note->permit->handler->kind != CALL_MODEL)
        rts_warn(err, "%s: %s", path, outcome.message);
}

/* Returns 1 if there was a note, 0 if there was none, or -1. */
static int take_note(struct monitor *monitor, bool takes_calls, struct rts_err *err)
{
    AUTO_NOTE note = NO_NOTE;
    int r = monitor_read_note(monitor->grant, ORDER_PEER_FD, &note, err);
    if (r > 0 && note.fd < 0)
        monitor_refuse(monitor, &note, (struct refusal){ 0 }, err);
    else if (r > 0 && takes_calls)
        serve_call(monitor, &note, err);
    return r;
}

/* The owner waits for this line before it feeds the worker; see broker_describe_tools. */
static int offer_tools(struct monitor *monitor, struct rts_err *err)
{
    JV_AUTO line = JSON_OBJECT_OF("mcp", json_give(mcp_offer(monitor, err)), "ok", jv_true());
    return cancel_requested() ? 0 : json_write(ORDER_CONTROL_FD, line, monitor->deadline);
}

static int serve(struct monitor *monitor, bool offers_tools, struct rts_err *err)
{
    if (monitor_check_job(monitor->job, monitor->has_host, err) < 0 ||
        grant_send(monitor->grant, ORDER_PEER_FD, err) < 0)
        return -1;
    int r = cancel_watch(ORDER_CONTROL_FD, POLLIN);
    if (r == 0 && monitor->has_host)
        r = cancel_watch(STDIN_FILENO, POLLRDHUP);
    if (r == 0 && offers_tools)
        r = offer_tools(monitor, err);
    while (r == 0 && (r = wait_fd(ORDER_PEER_FD, POLLIN, NO_DEADLINE)) == 0)
        if (take_note(monitor, true, err) < 0)
            return -1;
    if (r != -ECANCELED)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot wait for calls");

    /*
     * The worker's exit can reach us before its last refusals do. Read what is still queued, so
     * that the audit log has them.
     */
    for (int left = 2 * MONITOR_MAX_AUDITED_REFUSALS; left > 0; left--)
        if (take_note(monitor, false, err) <= 0)
            break;
    monitor_audit_flood(monitor, err);
    return 0;
}

static int serve_order(const struct broker_order *order, jv *report, struct rts_err *err)
{
    AUTO_GRANT grant = routes_grant(order->job);
    /* Freeing it sends our last line to the host, which must come before our owner's result. */
    AUTO_MONITOR monitor = monitor_make(order, &grant);
    int r = serve(&monitor, order_has_tools_described(order), err);
    monitor_end_sessions(&monitor);
    *report = monitor_report(&monitor);
    /* Tools leave connections and children behind, and a refusal may be the sign of an attack. */
    bool is_reusable = r == 0 && !monitor.has_used_tools && monitor.refusals == 0;
    json_set(report, "isReusable", is_reusable);
    return r;
}

int command_attached(bool *ret_is_reusable)
{
    struct rts_err err = { 0 };
    if (order_check_attached(&err) < 0)
        return cli_finish(-1, jv_invalid(), &err);
    AUTO_PLAN plan = { 0 };
    struct broker_order order;
    JV_AUTO report = jv_invalid();
    int r = order_read(&plan, &order, &err) ?: serve_order(&order, &report, &err);
    JV_AUTO failure = r < 0 ? result_failure(&err) : jv_invalid();
    json_extend(&report, failure);
    result_add_warnings(&report, &err);
    cancel_hold();
    r = json_write(ORDER_CONTROL_FD, report, NO_DEADLINE);
    cancel_release();
    *ret_is_reusable = json_get_bool(report, "isReusable");
    return r < 0 ? RTS_EXIT_OPERATOR : RTS_EXIT_OK;
}
