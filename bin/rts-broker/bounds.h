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
/* A channel's folder, unless the config says otherwise. */
#define BROKER_FOLDER_QUOTA_BYTES MIB(64)
#define BROKER_FOLDER_QUOTA_FILES 2000
/* As much of a root's or a path's name as the record of a call keeps. */
#define BROKER_MAX_RECORDED_JSON_BYTES 256
/* What a call keeps back from its command, to start the sandbox, end it and answer. */
#define BROKER_SHELL_MARGIN_MS 2000
#define BROKER_CONTAINER_MARGIN_MS (3000 + RTS_REMOVAL_TIMEOUT_MS)
