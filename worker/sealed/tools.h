/* Running the tool that a model has called. */
#pragma once

#include "memory.h"

struct tools {
    const char *socket_path;
    jv host, mcp; /* the input's "tools" and "mcp"; lent */
    struct memory memory;
    jv images; /* the handles of the images in results, until step_run shows them */
};

/* The result as text for the model, within that tool's bound. A failure is a result too. */
jv tools_run(struct tools *tools, const char *name, jv arguments);

/* An MCP server's whole JSON-RPC answer, as text for the model: mcp_result.c */
void mcp_result_render(jv answer, struct buf *out);
