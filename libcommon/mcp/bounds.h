/* The bounds of the MCP client. */
#pragma once

#include "base/bounds.h"

/* One header of an MCP request, before base64, and how many a tool's arguments may add. */
#define BROKER_MAX_MCP_HEADER_BYTES KIB(4)
#define BROKER_MAX_MCP_ARGUMENT_HEADERS 32
/* A server's list of tools. Some servers never run out of pages. */
#define BROKER_MAX_MCP_PAGES 100
#define BROKER_MAX_MCP_TOOLS 1000
#define BROKER_MAX_MCP_CATALOG_BYTES MIB(1)
