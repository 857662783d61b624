/* What a Pi worker may ask: at any time, while it starts, and during a turn. */
#pragma once

#include "serve/monitor.h"

extern const struct mode mode_idle, mode_startup, mode_turn;

/* "pi" is mode_turn, the widest, which is all that the serving half knows of. */
const struct mode *mode_named(const char *name);

/* messages.c */
extern const struct route route_messages, route_count_tokens;
/* mcp.c */
extern const struct route route_mcp, route_mcp_startup, route_mcp_tools;
/* tool.c. A failure with the reason TOOL_WITHHELD closes the turn's routes. */
extern const struct route route_tools;
#define TOOL_WITHHELD "private"
/* worker.c */
extern const struct route route_ready, route_config, route_next, route_result, route_progress,
    route_compact, route_report;
