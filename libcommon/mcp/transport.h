/* What a message needs of HTTP or of stdio, and what those two share. Private to this folder. */
#pragma once

#include "mcp/mcp.h"

/* One message on its way, and the search for its response. */
struct mcp_exchange {
    const struct mcp *mcp;
    struct mcp_message message;
    jv id;   /* absent for a notification, which waits for no response */
    jv text; /* the message in JSON-RPC */
    struct mcp_reply *reply;
    jv requests;     /* those that the server has made meanwhile, oldest first */
    size_t answered; /* how many of them */
};

/* Each sends the message once, and fills in the reply: http.c, stdio.c */
MUST_CHECK int mcp_http_exchange(struct mcp_exchange *exchange, struct rts_err *err);
MUST_CHECK int mcp_stdio_exchange(struct mcp_exchange *exchange, struct rts_err *err);

/*
 * Takes in a message or a batch from the server, and returns whether it holds the response. An
 * error that `is_whole_body` counts whatever its id. reply.c
 */
bool mcp_receive(struct mcp_exchange *exchange, jv value, bool is_whole_body);

/* Our answer to the server's oldest request that has had none, or absent. */
jv mcp_answer_server(struct mcp_exchange *exchange);
