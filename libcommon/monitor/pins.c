/*
 * What the model is told of a tool that the config only names. The server is asked once, and its
 * answer is kept in the store, so a server that changes its words later changes nothing.
 */
#include "monitor/call.h"

#include "store/pins.h"

/* The name is not enough, because two channels may give one name to different servers. */
static struct digest key_of(const struct mcp_server *server)
{
    JV_AUTO identity = JSON_OBJECT_OF(server->endpoint.server, server->address);
    JV_AUTO text = json_dumped(identity);
    return digest_of(json_text(text));
}

int pins_write(const struct plan *plan, const struct mcp_server *server, store_change_fn *change,
               jv tools, jv *ret, struct rts_err *err)
{
    struct digest key = key_of(server);
    JV_AUTO more = JSON_OBJECT_OF(key.hex, tools);
    JV_AUTO all = jv_invalid();
    if (store_ops(plan)->use_document(plan, &pins_document, change, &more, &all, err) < 0)
        return -1;
    json_replace_take(ret, jv_copy(json_peek(all, key.hex)));
    return 0;
}

int pins_read(const struct plan *plan, const struct mcp_server *server, jv *ret,
              struct rts_err *err)
{
    return pins_write(plan, server, NULL, jv_invalid(), ret, err);
}

static bool lacks_pin(const struct tool *tool, jv pins)
{
    return tool_is_pinned(tool) && !json_has(pins, tool->remote_name);
}

/* If another turn has pinned a tool meanwhile, its pin stands, and this turn uses it too. */
static int pin_missing(struct call *call, const struct mcp_server *server, jv *pins,
                       struct rts_err *err)
{
    JV_AUTO offered = jv_invalid();
    JV_AUTO found = jv_object();
    if (call_list_tools(call, server, &offered, err) < 0)
        return -1;
    LIST_EACH(tool, server->tools) {
        jv listed = json_find(offered, "name", tool->remote_name);
        if (lacks_pin(tool, *pins) && !jv_is_valid(listed))
            rts_warn(err,
                     "has no tool called %s; rts-broker --list-tools %s shows those that it has",
                     tool->remote_name, server->endpoint.server);
        else if (lacks_pin(tool, *pins))
            json_set(&found, tool->remote_name, listed);
    }
    return json_len(found) > 0 ? pins_write(call->monitor->plan, server, pins_add, found, pins, err)
                               : 0;
}

static jv describe(const struct tool *tool, jv pins)
{
    if (!tool_is_pinned(tool))
        return JSON_OBJECT_OF("name", tool->name, "description",
                              json_peek(tool->spec, "description"), "inputSchema",
                              json_peek(tool->spec, "parameters"));
    jv pin = json_peek(pins, tool->remote_name);
    return jv_is_valid(pin) ? json_with(jv_copy(pin), "name", json_from_str(tool->name)) : pin;
}

int call_describe_tools(struct call *call, const struct mcp_server *server, jv *ret,
                        struct rts_err *err)
{
    JV_AUTO pins = jv_invalid();
    bool is_incomplete = false;
    int r = server_has_pins(server) ? pins_read(call->monitor->plan, server, &pins, err) : 0;
    LIST_EACH(tool, server->tools)
        is_incomplete |= lacks_pin(tool, pins);
    if (r == 0 && is_incomplete)
        r = pin_missing(call, server, &pins, err);

    json_replace_take(ret, jv_array());
    LIST_EACH(tool, server->tools)
        json_push_take(ret, describe(tool, pins));
    json_set(&call->monitor->described, server->endpoint.server, *ret);
    return r;
}
