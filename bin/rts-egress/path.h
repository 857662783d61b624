/* A rule's pathPrefix. */
#pragma once

#include "base/core.h"

/* Whether `target`, a path with its query, stays under `prefix` however a server reads it. */
bool path_is_under(const char *target, const char *prefix);
