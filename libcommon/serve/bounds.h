/* The bounds that every broker enforces. */
#pragma once

#include "base/bounds.h"

/* A refused client that is still sending its body gets this long to notice the answer. */
#define BROKER_LINGER_MS 1000
/* A message from the serving half to the monitor: a route, a rule and a line of detail. */
#define BROKER_MAX_NOTE_BYTES KIB(8)
/* libcurl before 8.3 would take headers without end. */
#define BROKER_MAX_UPSTREAM_HEADER_BYTES KIB(64)
/* An unreachable host should not use up a whole call's time. */
#define BROKER_CONNECT_TIMEOUT_MS 10000
/* As much of an upstream's explanation as an operator is shown. */
#define BROKER_MAX_EXPLANATION_BYTES 600
/* A finished turn's reply waits this long, in all, for MCP servers to hear that it is over. */
#define BROKER_FINISH_MS 1000
/* How long a finished call waits for the ledger, to replace its reservation. */
#define BROKER_SETTLE_MS 5000
/* Refusals that get a line each in the audit log. A guest's flood beyond that gets one in all. */
#define BROKER_MAX_AUDITED_REFUSALS 256
