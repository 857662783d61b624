/* Writing JSON-RPC messages to the client, in the shape that each era of MCP wants. */
#pragma once

#include "mcp/versions.h"
#include "json/lines.h"

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
};

/* A request that is owed one answer, and what its sender can do. */
struct request {
    struct line_writer *out;
    jv id;
    bool is_modern; /* it carries its own version, so no handshake applies to it */
    bool can_ask;   /* the client can show a person a form */
};

/* {"name", "version"} */
jv rpc_server_info(void);

/* Sends a request of ours, or a notification if `id` is NULL. */
void rpc_send(struct line_writer *out, const char *id, const char *method, jv params);

void rpc_answer_take(const struct request *request, jv result);

/* `data` may be absent. */
void rpc_refuse_with(const struct request *request, int code, const char *message, jv data);

static inline void rpc_refuse(const struct request *request, int code, const char *message)
{
    rpc_refuse_with(request, code, message, jv_invalid());
}
