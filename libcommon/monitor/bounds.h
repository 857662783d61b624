/* The bounds that every monitor enforces. */
#pragma once

#include "base/bounds.h"

/* A finished turn's reply waits this long, in all, for MCP servers to hear that it is over. */
#define MONITOR_FINISH_MS 1000
/* Refusals that get a line each in the audit log. A flood beyond that gets one line in all. */
#define MONITOR_MAX_AUDITED_REFUSALS 256
/* How long a call that has been cancelled may take to tell the worker so. */
#define MONITOR_LAST_WORD_MS 200
/* The images in all of a turn's tool results, in base64. */
#define MONITOR_MAX_RESULT_IMAGES_BYTES MIB(16)
