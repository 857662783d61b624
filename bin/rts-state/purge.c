/* purge: erases a channel's workspaces. The routing stays, since "off" means the host's agent. */
#include "commands.h"
#include "workspaces.h"

int command_purge(const struct call *call, jv *reply, struct rts_err *err)
{
    AUTO_STORE sealed = { 0 };
    AUTO_STORE pi = { 0 };
    workspaces_sweep(call->config, err);
    if (store_open(call->config, call->channel, STORE_HOLD, &sealed, err) < 0 ||
        (sealed.locked && workspace_erase(&sealed, err) < 0) ||
        workspace_open_pi(call->config, call->channel, STORE_HOLD, &pi, err) < 0 ||
        (pi.locked && workspace_erase(&pi, err) < 0))
        return -1;
    json_set(reply, "channel", call->channel);
    json_set(reply, "erased", jv_bool(sealed.locked || pi.locked));
    return 0;
}
