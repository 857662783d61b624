/* The bounds that only rts-broker enforces. */
#pragma once

#include "serve/bounds.h"

/* Retries of one model call, and the first pause, which then doubles. */
#define BROKER_MAX_RETRIES 3
#define BROKER_FIRST_RETRY_MS 250
/* One header of an MCP request, before base64, and how many a tool's arguments may add. */
#define BROKER_MAX_MCP_HEADER_BYTES KIB(4)
#define BROKER_MAX_MCP_ARGUMENT_HEADERS 32
/* A server's list of tools. Some servers never run out of pages. */
#define BROKER_MAX_MCP_PAGES 100
#define BROKER_MAX_MCP_TOOLS 1000
#define BROKER_MAX_MCP_CATALOG_BYTES MIB(1)
