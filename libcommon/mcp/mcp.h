/* An MCP client for Streamable HTTP and stdio, which a monitor uses on behalf of a worker. */
#pragma once

#include "launch/broker.h"
#include "mcp/versions.h"
#include "upstream/upstream.h"
#include "json/lines.h"

/* A server that speaks stdio, in its sandbox: stdio.c. Starts as { 0 }. */
struct mcp_program {
    struct proc proc; /* rts-exec */
    struct proc_io io;
    struct line_reader lines;
    struct broker proxy;
    struct strv secrets; /* NAME=VALUE, for its environment. No answer may repeat a value. */
};

/* Starts the server's command, with the secrets that `program` has been given. */
MUST_CHECK int mcp_program_start(const struct broker_order *order, const struct mcp_server *server,
                                 struct mcp_program *program, struct rts_err *err);
bool mcp_program_is_running(const struct mcp_program *program);
/* Returns when the sandbox and its proxy are gone. The struct can then be used again. */
void mcp_program_stop(struct mcp_program *program);

/* The exchanges with one server that one call makes. */
struct mcp {
    struct upstream upstream;
    jv *sessions; /* an object, in which `terms` are kept for later calls under the server's name */
    /*
     * How to speak to it, once that is known: {"version", "modern":true}, {"version", "session"?}
     * after a handshake, or {"refusal"} if it would have neither. They last for the turn.
     */
    jv terms;
    struct mcp_program *program; /* NULL for HTTP */
};

void mcp_free(struct mcp *mcp);
#define AUTO_MCP CLEANUP(mcp_free) struct mcp

/* One message, and what came back: message.c and reply.c */

struct mcp_message {
    const char *method;
    jv params;
    jv schema; /* of a tools/call's arguments */
};

/* Starts as { 0 }. */
struct mcp_reply {
    struct upstream_response http; /* over stdio, only the status 200 */
    jv answer;                     /* the JSON-RPC response; absent if the body held none */
    bool matched;                  /* it has our id; an error from a server's HTTP layer does not */
};

void mcp_reply_free(struct mcp_reply *reply);
#define AUTO_MCP_REPLY CLEANUP(mcp_reply_free) struct mcp_reply

/* {"name", "version"} */
jv mcp_client_info(void);

/* Sends it once, on mcp->terms. Any status is a success. */
MUST_CHECK int mcp_send(const struct mcp *mcp, struct mcp_message message, struct mcp_reply *ret,
                        struct rts_err *err);

/* Tells the server that mcp->terms' session is over. */
void mcp_send_farewell(const struct mcp *mcp);

/* Whether the status is 2xx. */
bool mcp_is_accepted(const struct mcp_reply *reply);
/* The "result" of an accepted request, and the "error" of any. Lent. */
jv mcp_result(const struct mcp_reply *reply);
jv mcp_error(const struct mcp_reply *reply);

/* Fails as `upstream`, with what the operator should know of a reply that has no result. */
int mcp_fail(const struct mcp *mcp, const struct mcp_reply *reply, struct rts_err *err);

/* Eras and sessions: session.c */

/* Sends a request, after agreeing on terms if need be. Any status is a success. */
MUST_CHECK int mcp_request(struct mcp *mcp, struct mcp_message message, struct mcp_reply *ret,
                           struct rts_err *err);

/* The server's tools as it describes them, each name once: catalog.c */
MUST_CHECK int mcp_catalog(struct mcp *mcp, jv *ret, struct rts_err *err);

/*
 * Calls a tool, and gives the JSON-RPC response, with a result or an error and no echo of the key.
 * `schema` is that of its arguments, if it is known: call.c
 */
MUST_CHECK int mcp_call_tool(struct mcp *mcp, jv params, jv schema, jv *ret, struct rts_err *err);
