/* Progress, on stderr if that is a terminal. It shows only our words and numbers. */
#pragma once

#include "base/core.h"

void meter_show(const char *doing, size_t done, size_t total, const char *unit);
void meter_clear(void);
