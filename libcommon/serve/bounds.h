/* The bounds that every broker enforces. */
#pragma once

#include "base/bounds.h"

/* A refused client that is still sending its body gets this long to notice the answer. */
#define BROKER_LINGER_MS 1000
/* A note between a broker's processes: a route, some headers, an error, or an MCP session's id. */
#define BROKER_MAX_NOTE_BYTES KIB(32)
/* A guest's header that a route looks at. A longer one counts as absent. */
#define BROKER_MAX_PASSED_HEADER_BYTES KIB(4)
/* A piece of a streamed answer, and the most that must reach the guest whole or not at all. */
#define BROKER_USUAL_FRAME_BYTES KIB(64)
#define BROKER_MAX_FRAME_BYTES MIB(8)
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
