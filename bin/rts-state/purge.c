/* purge: erases a channel's workspace. The routing stays, since "off" means the host's own agent.
 */
#include "commands.h"
#include "workspaces.h"

int command_purge(const struct call *call, jv *reply, struct rts_err *err)
{
    AUTO_STORE store = { 0 };
    workspaces_sweep(call->config, err);
    if (store_open(call->config, call->channel, STORE_HOLD, &store, err) < 0 ||
        (store.locked && workspace_erase(&store, err) < 0))
        return -1;
    json_set(reply, "channel", call->channel);
    json_set(reply, "erased", store.locked);
    return 0;
}
