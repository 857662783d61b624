/* What one profile grants, under the keys that libcommon/serve and libcommon/mcp read. */
#pragma once

#include "json/json.h"

MUST_CHECK int settings_for_profile(jv config, const char *profile, jv *ret, struct rts_err *err);
