/*
 * The admission process refuses a turn before it waits, so a guest who is blocked or over quota
 * takes no sandbox. It parses who is calling, and never what they have said. It holds no key.
 */
#include "bounds.h"
#include "protocol.h"
#include "roles.h"

#include "base/io.h"
#include "cli/cli.h"
#include "secret/secret.h"
#include "turn/turn.h"
#include "json/result.h"

/* The front is not trusted, so its line is checked again, as a request without any text. */
static int read_caller(int file, jv *ret, struct rts_err *err)
{
    AUTO_SECRET start = { 0 }; /* the guest's text follows that line, and must not stay here */
    IGNORE(io_read_sealed(file, SERVE_MAX_CALLER_BYTES, &start));
    JV_AUTO line =
        json_parse_or_absent((struct span){ buf_str(&start), strcspn(buf_str(&start), "\n") });
    json_set(&line, "text", "");
    return request_check(line, ret, err);
}

struct reservation admission_counted(jv note)
{
    return (struct reservation){ json_get_int(note, "countedAt", 0),
                                 { json_has(note, "countedAt") } };
}

static int decide(struct admission *admission, jv note, jv *answer, struct rts_err *err)
{
    const struct plan *plan = admission->plan;
    if (json_has(note, "error")) {
        admission->counted = admission_counted(note);
        admit_end(admission, err);
        return result_adopt_error(json_peek(note, "error"), err);
    }
    /* Every other turn waits for this one, so it does not wait long for the counters. */
    admission->patience = deadline_in(SERVE_RETRY_MS);
    admission->place.is_repeat = json_get_bool(note, "isRepeat");
    if (admit_line_up(admission, err) < 0 || turn_count_early(admission, err) < 0)
        return -1;
    const struct store_place *place = &admission->shared_place;
    if (*place->claim.token)
        json_set_take(answer, "place",
                      JSON_OBJECT_OF("token", place->claim.token, "leads", place->leads));
    json_set(answer, "patienceMs", plan->turn_timeout_ms);
    if (admission->counted.amounts.turns > 0)
        json_set(answer, "countedAt", (int64_t)admission->counted.made);
    return 0;
}

static int answer_note(const struct plan *usual, jv note, int file, jv *answer,
                       struct store_place *ret_place, struct rts_err *err)
{
    JV_AUTO request = jv_invalid();
    if (read_caller(file, &request, err) < 0)
        return -1;
    struct caller caller = caller_from_json(request);
    AUTO_PLAN plan = plan_borrow(usual);
    if (plan_differs_in(usual, caller.channel) && plan_take_channel(&plan, caller.channel, err) < 0)
        return -1;
    struct admission admission = { &plan, &caller, &plan.job };
    int r = decide(&admission, note, answer, err);
    *ret_place = admission.shared_place;
    if (r == 0)
        return 0;
    store_leave(ret_place);

    struct rts_err unwritable = { 0 };
    JV_AUTO earlier =
        JSON_OBJECT_OF("startedAt", wall_clock_ms() - json_get_int(note, "waitedMs", 0));
    JV_AUTO trace = jv_invalid();
    IGNORE(turn_trace(&plan, &caller, earlier, &trace, &unwritable));
    turn_audit(&plan, &caller, trace, -1, jv_invalid(), err);
    return -1;
}

int role_admission(const struct plan *plan)
{
    for (;;) {
        JV_AUTO note = jv_invalid();
        AUTO_CLOSE int file = -1;
        if (link_await(SPAWNER_FD, &note, &file) < 0)
            return RTS_EXIT_OK;
        struct rts_err err = { 0 };
        JV_AUTO answer = JSON_OBJECT_OF("route", "checked");
        CLEANUP(store_leave) struct store_place place = { 0 };
        if (answer_note(plan, note, file, &answer, &place, &err) < 0)
            json_replace_take(&answer, JSON_OBJECT_OF("route", "refused", "error",
                                                      json_give(result_error(&err))));
        for (size_t i = 0; i < err.n_warnings; i++)
            cli_say("warning: %s", err.warnings[i]);
        IGNORE(link_send(SPAWNER_FD, answer, *place.claim.token ? place.socket : -1));
    }
}
