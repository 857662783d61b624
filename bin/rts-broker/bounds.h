/* The bounds that only rts-broker enforces. */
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
/* Retries of one model call, and the first pause, which then doubles. */
#define BROKER_MAX_RETRIES 3
#define BROKER_FIRST_RETRY_MS 250
/* As much of an upstream's explanation as an operator is shown. */
#define BROKER_MAX_EXPLANATION_BYTES 600
/* A host's line: the largest answer, with every character escaped. */
#define BROKER_MAX_HOST_LINE_BYTES (6 * RTS_MAX_BROKER_ANSWER_BYTES + KIB(1))
/* A host that has stopped reading gets this long to take a cancellation. */
#define BROKER_HOST_FLUSH_MS 200
/* Dead stack that is overwritten after a call: more than libcurl and OpenSSL use. */
#define BROKER_STACK_WIPE_BYTES KIB(128)
/* A finished turn's reply waits this long, in all, for MCP servers to hear that it is over. */
#define BROKER_FINISH_MS 1000
/* One header of an MCP request, before base64, and how many a tool's arguments may add. */
#define BROKER_MAX_MCP_HEADER_BYTES KIB(4)
#define BROKER_MAX_MCP_ARGUMENT_HEADERS 32
/* A server's list of tools. Some servers never run out of pages. */
#define BROKER_MAX_MCP_PAGES 100
#define BROKER_MAX_MCP_TOOLS 1000
#define BROKER_MAX_MCP_CATALOG_BYTES MIB(1)
/* How long a finished call waits for the ledger, to replace its reservation. */
#define BROKER_SETTLE_MS 5000
/* Refusals that get a line each in the audit log. A guest's flood beyond that gets one in all. */
#define BROKER_MAX_AUDITED_REFUSALS 256
