/*
 * A process that carries out one call at a time, as a sealed turn's monitor does. It is forked for
 * one scope and ends with it, taking the keys and the connections of its turn along.
 *
 * Its link brings it {"route", "bytes", "session"?} with the socket of each call, and takes back
 * monitor_report's answer. Its stdin and stdout are lines to and from rts-session.
 */
#pragma once

#include "monitor/call.h"
#include "proc/proc.h"

/* The ids of its calls to rts-session start at its number times this. */
#define UPSTREAM_PROCESS_IDS 1000000000L

/* Starts as { 0 }, which is no process. */
struct upstream_process {
    struct proc proc;
    int64_t number;
    int link;
    struct line_reader from;
    struct line_writer to;

    const struct monitor *monitor; /* the one that it has a copy of */
    bool takes_free_calls; /* it then takes no others, which keeps the API's connection available */
    const struct mcp_server *runs; /* it then takes all of this server's calls, and no others */
    bool busy, retired;
};

static inline bool upstream_process_exists(const struct upstream_process *process)
{
    return process->proc.pid > 0;
}

MUST_CHECK int upstream_process_start(const struct monitor *monitor, int64_t number,
                                      struct upstream_process *ret);

/* Cancels its call, if it has one. It then ends its MCP sessions and exits, and `from` ends. */
void upstream_process_retire(struct upstream_process *process);

/* Kills it if it has not ended by the deadline. */
void upstream_process_end(struct upstream_process *process, deadline_t deadline);
