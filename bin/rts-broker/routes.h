/* The routes of a sealed turn and of a precheck. */
#pragma once

#include "serve/grant.h"

/* "turn" or "precheck"; NULL for anything else. */
const struct mode *mode_named(const char *name);

extern const struct route route_model, route_tools, route_mcp, route_precheck_mcp;

/* model_request.c */
MUST_CHECK int model_rebuild(jv config, jv body, jv *ret, struct rts_err *err);
