/* What a sealed turn's worker gets of its MCP servers. */
#pragma once

#include "monitor/call.h"

/* The "mcp" of a worker's input. A tool that cannot be described is left out, with a warning. */
jv mcp_offer(struct monitor *monitor, struct rts_err *err);

/*
 * Completes `entry`, which has the config's keys for a tool, from what its server lists. Fails as
 * bad_config if the config would refuse the result.
 */
MUST_CHECK int mcp_complete_entry(jv *entry, jv listed, struct rts_err *err);

/* The handler of /mcp/NAME. */
MUST_CHECK int mcp_handle(struct call *call, jv request, jv *ret, struct rts_err *err);
