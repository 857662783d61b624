/* The versions of MCP that our client and our server speak. */
#pragma once

/* From this version on there is no handshake, and each request describes itself. */
#define MCP_MODERN_VERSION "2026-07-28"
/* The last version with a handshake. A server may answer with an earlier one. */
#define MCP_HANDSHAKE_VERSION "2025-11-25"
/* Those that we accept in a handshake, as a server. */
#define MCP_HANDSHAKE_VERSIONS \
    STR_LIST(MCP_HANDSHAKE_VERSION, "2025-06-18", "2025-03-26", "2024-11-05")
/* The start of the protocol's own keys in "_meta". */
#define MCP_META "io.modelcontextprotocol/"

/* The errors that only a modern server gives. */
enum {
    MCP_HEADER_MISMATCH = -32020,
    MCP_MISSING_CAPABILITY = -32021,
    MCP_UNSUPPORTED_VERSION = -32022,
};
