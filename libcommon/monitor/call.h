/* One call that a worker has been allowed to make, and what its handler can do. */
#pragma once

#include "admit/quota.h"
#include "audit/usage.h"
#include "host/host.h"
#include "launch/order.h"
#include "mcp/mcp.h"
#include "model/model.h"
#include "monitor/grant.h"

/*
 * The monitor of one turn: the process of a broker that holds the keys, keeps the budget and makes
 * the calls. Who is calling comes from its owner, and never from a request. It borrows its first
 * three members.
 */
struct monitor {
    const struct plan *plan;
    const struct job *job;
    const struct grant *grant;
    struct caller caller;
    const char *trace_id;
    struct store_claim claim; /* as in the order */
    const char *copy;
    const char *effort; /* how much Pi's model may think in this turn */
    deadline_t deadline;
    int64_t calls_left, max_output_tokens;
    bool has_host;
    struct host host;

    int64_t refusals, docs_calls;
    struct usage usage;
    bool served;         /* a call has got through, so the turn stays counted against the quotas */
    bool has_used_tools; /* it has run a tool, or asked anything of an MCP server */
    jv called;           /* the name of the tool in each call of one */
    jv records;          /* of the calls to the guests' docs, file and shell tools */
    jv failure;          /* of the last model call, if that failed */
    struct model_memory model;
    struct buf shown;     /* the part of a reply that the host has been streamed */
    struct images images; /* the request's, and then those in tools' results */
    jv image_data;        /* which holds the latter */

    /* MCP servers */
    jv sessions, described;       /* by the servers' names */
    struct mcp_program *programs; /* one for each of the job's servers, once any has been started */
};

struct call {
    struct monitor *monitor;
    deadline_t deadline;

    /* These are set if a worker has asked for it. */
    const struct permit *permit;
    jv headers; /* those that its shape names; lent */
    int fd;     /* to the front */

    /* A handler may set these. */
    int failure_status; /* in place of the grant's */
    char refusal[32];   /* for the audit log: the rule, if the answer is that it was refused */

    enum { REPLY_NONE, REPLY_STREAMING, REPLY_OVER } reply;
    const char *if_cut;
    struct reservation reserved;
};

/* A call that starts now. */
struct call call_begin(struct monitor *monitor);

/* A turn that has lost its channel cannot commit, so it must make no more calls. */
MUST_CHECK int call_check_claim(struct call *call, struct rts_err *err);

/* Asks the host, as host_ask does. Fails as bad_config if there is none. */
MUST_CHECK int call_ask_host(struct call *call, jv question, jv *ret, struct rts_err *err);

/* Reads a secret. If it comes from the host, `question` is what the host is asked. */
MUST_CHECK int call_read_secret(struct call *call, const struct secret *secret, jv question,
                                struct buf *ret, struct rts_err *err);

/* Reads the endpoint's secrets, anew for each call. */
MUST_CHECK int call_open_upstream(struct call *call, const struct endpoint *endpoint,
                                  struct upstream *ret, struct rts_err *err);

/* A client for the job's model, whose exchanges are charged to the caller's quotas. */
struct model_client call_model_client(struct call *call, const struct upstream *upstream);

/* The same, for a call with retries and fallbacks. Each endpoint gets a call's time. */
struct model_call call_model(struct call *call);

/* MCP servers: servers.c */

/* Calls a tool of the permit's server, and gives the JSON-RPC response. */
MUST_CHECK int call_mcp_tool(struct call *call, jv params, jv *ret, struct rts_err *err);

/* Asks a server for all of its tools, as mcp_catalog gives them. */
MUST_CHECK int call_list_tools(struct call *call, const struct mcp_server *server, jv *ret,
                               struct rts_err *err);

/* Ends the turn's sessions with MCP servers, and stops those that it has started. */
void monitor_end_sessions(struct monitor *monitor);

/* Pinned tools: pins.c */

/*
 * Gives the server's granted tools as MCP lists them, under the names that the worker knows. The
 * server is asked only if a tool has no pin yet. One that it does not have is left out, with a
 * warning. After a failure, *ret still has the tools that are known.
 */
MUST_CHECK int call_describe_tools(struct call *call, const struct mcp_server *server, jv *ret,
                                   struct rts_err *err);

/* The server's pins, by its own names for the tools. */
MUST_CHECK int pins_read(const struct plan *plan, const struct mcp_server *server, jv *ret,
                         struct rts_err *err);
/* Applies pins_add or pins_replace to them, and gives them as they then are. */
MUST_CHECK int pins_write(const struct plan *plan, const struct mcp_server *server,
                          store_change_fn *change, jv tools, jv *ret, struct rts_err *err);

/* Tools: tool.c */

/* Counts a call of a tool, and tells the host of it. */
void call_announce_tool(struct call *call, const char *name);

/* {"text", "refused":true?} */
jv tool_answer(struct span text, bool refused);

/* Runs the command of the permit's tool. Exit status 0 gives such an answer, and 1 a refusal. */
MUST_CHECK int tool_run_command(struct call *call, jv input, jv *ret, struct rts_err *err);

/* Asks the host to run the permit's tool, with `details` such as "input", and gives its answer. */
MUST_CHECK int tool_ask_host(struct call *call, jv details, jv *ret, struct rts_err *err);
