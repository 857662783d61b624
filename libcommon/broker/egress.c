/* The owner's side of an attached rts-egress. */
#include "broker/egress.h"

#include "config/egress.h"

#include <sys/socket.h>

static jv rules_of(jv config, jv caller)
{
    const char *channel = json_get_str(caller, "channel");
    jv rules = jv_array();
    JSON_EACH(it, json_peek(json_peek(config, "egress"), "rules"))
        if (channel && egress_rule_is_for(it.value, channel))
            json_push(&rules, it.value);
    return rules;
}

bool egress_is_granted(jv config, jv caller)
{
    JV_AUTO rules = rules_of(config, caller);
    return json_len(rules) > 0;
}

/* Names no secret of the model, of an MCP server or of another channel. */
static jv narrow_config(jv config, jv caller)
{
    jv section = jv_copy(json_peek(config, "egress"));
    json_delete(&section, "allow");
    json_set_take(&section, "rules", rules_of(config, caller));
    jv narrowed = json_pick(config, STR_LIST("runRoot", "caFile", "auditLog", "callTimeoutMs"));
    json_set_take(&narrowed, "egress", section);
    return narrowed;
}

int egress_start(jv config, jv caller, const char *turn_id, deadline_t deadline, struct broker *ret,
                 struct rts_err *err)
{
    JV_AUTO narrowed = narrow_config(config, caller);
    struct broker_job job = {
        .config = narrowed,
        .caller = caller,
        .deadline = deadline,
        .turn = turn_id,
    };
    return broker_spawn("rts-egress", &job, ret, err);
}

void egress_release(struct broker *egress)
{
    if (egress->proc.pid > 0) {
        /* Left to end by itself, it reaps its children, and they finish their audit lines. */
        shutdown(egress->control, SHUT_WR);
        cancel_hold();
        IGNORE(wait_fd(egress->control, POLLIN, deadline_in(2L * RTS_STOP_GRACE_MS)));
        cancel_release();
        fd_close(&egress->control);
    }
    broker_release(egress);
}
