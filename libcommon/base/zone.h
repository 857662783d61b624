/* Time in a named zone, from the system's tzdata. */
#pragma once

#include "base/core.h"

#include <time.h>

/* Whether `zone` is an IANA name that this machine has. libc would silently use UTC. */
bool zone_exists(const char *zone);

/* strftime in that zone. */
char *zone_format(const char *zone, time_t when, const char *format);

/* Milliseconds since 1970, as in 2026-03-04T07:00:00.000Z. */
char *zone_format_instant(int64_t ms);

/* When the "minute", "hour", "day" or "month" that holds `when` ends, on that zone's clocks. */
time_t zone_end_of(const char *zone, time_t when, const char *unit);
