/* The headers in which MCP repeats parts of a request. No I/O happens here. */
#pragma once

#include "json/json.h"

/* Whether a server's session id or version can go back to it in a header as it is. */
bool mcp_is_header_word(struct span text);

/* Appends "name: value", in base64 unless the value is plain ASCII. Fails as too_large. */
MUST_CHECK int mcp_header_add(struct strv *headers, const char *name, struct span value,
                              struct rts_err *err);

/*
 * Appends an Mcp-Param header for each of `arguments` that `schema` marks with "x-mcp-header".
 * Fails as bad_config if a mark is not a header's name or repeats one, whatever the arguments.
 */
MUST_CHECK int mcp_header_add_arguments(struct strv *headers, jv schema, jv arguments,
                                        struct rts_err *err);

/* Checks only the marks. */
MUST_CHECK int mcp_header_check_schema(jv schema, struct rts_err *err);

/* The protocol has a client drop a listed tool that fails this. A config may still declare one. */
MUST_CHECK int mcp_header_check_types(jv schema, struct rts_err *err);
