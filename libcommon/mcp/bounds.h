/* The bounds of the MCP client. */
#pragma once

#include "base/bounds.h"

/* One header of an MCP request, before base64, and how many a tool's arguments may add. */
#define MCP_MAX_HEADER_BYTES KIB(4)
#define MCP_MAX_ARGUMENT_HEADERS 32
/* A server's list of tools. Some servers never run out of pages. */
#define MCP_MAX_PAGES 100
#define MCP_MAX_TOOLS 1000
#define MCP_MAX_CATALOG_BYTES MIB(1)
/* A server's own requests during one of ours. It may ping every second for ten minutes. */
#define MCP_MAX_SERVER_REQUESTS 600
/* The pause before a closed stream is polled, if the server names none, and the shortest pause. */
#define MCP_POLL_MS 1000
#define MCP_MIN_POLL_MS 50
/* After the answer, a stream gets this long to end, so that its connection can be kept. */
#define MCP_STREAM_END_MS 20
/* The end of a server's stderr that is kept. It is long enough to hold a whole secret. */
#define MCP_KEPT_STDERR_BYTES (4 * RTS_MAX_SECRET_BYTES)
/*
 * Under bwrap, a server gets this long between SIGTERM and SIGKILL. It has no file that outlasts
 * it.
 */
#define MCP_STOP_GRACE_MS 500
