/* The versions of MCP that our client and our server speak. */
#pragma once

/* From this version on there is no handshake, and each request describes itself. */
#define MCP_MODERN_VERSION "2026-07-28"
/* The last version with a handshake. A server may answer with an earlier one. */
#define MCP_HANDSHAKE_VERSION "2025-11-25"

/* The errors that only a modern server gives. */
enum {
    MCP_HEADER_MISMATCH = -32020,
    MCP_MISSING_CAPABILITY = -32021,
    MCP_UNSUPPORTED_VERSION = -32022,
};
