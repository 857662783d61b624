/* block, unblock, blocked and quota: what an operator decides about one guest. */
#include "bounds.h"
#include "commands.h"
#include "lost_routing.h"
#include "networks.h"

#include "admit/quota.h"
#include "base/zone.h"
#include "store/blocks.h"

/*
 * Gives the guest's name with its network. A bare id gets the installation's only one, if it has
 * one.
 */
static int qualify(const struct call *call, char **ret, struct rts_err *err)
{
    AUTO_STRV networks = { 0 };
    if (!guest_has_network(call->speaker) && !options.force)
        networks_find(call->plan, &networks);
    if (networks.len > 1)
        return networks_fail_ambiguous(call->speaker, &networks, err);
    *ret = xasprintf("%s%s", networks.len > 0 ? networks.items[0] : "", call->speaker);
    return 0;
}

int command_block(const struct call *call, jv *reply, struct rts_err *err)
{
    int64_t seconds = 0, now = wall_clock_ms();
    if (options.duration && options_parse_time(options.duration, true, &seconds) < 0)
        return rts_fail(
            err, RTS_USAGE,
            "--for takes 1 to %d seconds, minutes, hours, days or weeks, such as 10m, 1h or 7d",
            STATE_MAX_TIME_UNITS);
    AUTO_FREE char *name = NULL;
    if (qualify(call, &name, err) < 0)
        return -1;
    if (!guest_has_network(name) && !options.force)
        rts_warn(err, "%s names no network, so it is blocked on every one", name);

    AUTO_FREE char *since = zone_format_instant(now);
    AUTO_FREE char *until = seconds ? zone_format_instant(now + seconds * 1000) : NULL;
    JV_AUTO block = JSON_OBJECT_OF("principal", name, "channel", strv_list(&options.channels)[0],
                                   "since", since, "until", until);
    JV_AUTO more = jv_array();
    json_push(&more, block);
    if (blocks_change(call->plan, blocks_add, &more, err) < 0)
        return -1;
    json_extend(reply, block);
    return 0;
}

struct lifting {
    const char *given, *qualified;
    size_t lifted;
};

/* Without --channel, all of the guest's blocks go. */
static int lift(jv *blocks, void *context, struct rts_err *err)
{
    struct lifting *lifting = context;
    const char *channel = strv_list(&options.channels)[0];
    jv kept = jv_array();
    JSON_EACH(it, *blocks) {
        const char *name = json_get_str(it.value, "principal");
        bool is_theirs = str_eq(name, lifting->given) || str_eq(name, lifting->qualified);
        if (is_theirs && channel && !json_has(it.value, "channel"))
            rts_warn(err, "%s stays blocked everywhere; unblock them without --channel", name);
        if (!is_theirs || (channel && !str_eq(json_get_str(it.value, "channel"), channel)))
            json_push(&kept, it.value);
    }
    lifting->lifted = json_len(*blocks) - json_len(kept);
    json_replace_take(blocks, kept);
    return 0;
}

int command_unblock(const struct call *call, jv *reply, struct rts_err *err)
{
    /* A bare id that --force has blocked is lifted under that same id. */
    struct rts_err doubt = { 0 };
    AUTO_FREE char *name = NULL;
    IGNORE(qualify(call, &name, &doubt));
    struct lifting lifting = { call->speaker, name };
    if (blocks_change(call->plan, lift, &lifting, err) < 0)
        return -1;
    if (lifting.lifted == 0 && doubt.code)
        return error_adopt(err, &doubt);
    json_set(reply, "lifted", lifting.lifted);
    return 0;
}

int command_blocked(const struct call *call, jv *reply, struct rts_err *err)
{
    JV_AUTO blocks = jv_invalid();
    if (blocks_read(call->plan, &blocks, err) < 0)
        return -1;
    json_set(reply, "blocked", blocks);
    return 0;
}

int command_quota(const struct call *call, jv *reply, struct rts_err *err)
{
    const char *channel = strv_list(&options.channels)[0];
    AUTO_FREE char *name = NULL;
    if (qualify(call, &name, err) < 0 ||
        (channel && plan_take_channel(call->plan, channel, err) < 0))
        return -1;

    /* A name says which network it is of, just as a channel's key does. */
    struct caller caller = { channel ?: guest_has_network(name) ? name : CHAT_CHANNEL };
    AUTO_FREE char *network = channel_network(caller.channel);
    const char *id = str_after(call->speaker, network);
    /* A bare id may be a speaker's or a host's principalId, and this counts it as both. */
    caller.speaker_id = id ?: "";
    caller.principal = id ?: call->speaker;
    JV_AUTO quotas = jv_invalid();
    if (quota_statement(call->plan, &caller, options.reset, &quotas, err) < 0)
        return -1;
    json_set(reply, "principal", name);
    json_set(reply, "quotas", quotas);
    return 0;
}
