/* What the stand-in says. */
#pragma once

#include "json/json.h"

/* The completion for a Chat Completions request. */
jv rules_complete(jv request);
