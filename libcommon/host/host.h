/* The spawning program, which under --host answers calls in JSON Lines on our stdin and stdout. */
#pragma once

#include "json/json.h"

/* Starts as { 0 }. */
struct host {
    struct buf to_send, received;
    size_t sent;
    bool overlong; /* the line being received is dropped */
    int64_t last_id;

    /* For a host that is one of our programs, on a non-blocking socket, and may say more. */
    bool is_ours;
    struct json_bounds bounds;
};

/*
 * Sends `question` with a new id and the caller's identity, and gives the answer with that id. If
 * the deadline or a cancellation comes first, the host is told to cancel.
 */
MUST_CHECK int host_ask(struct host *host, jv question, jv caller, deadline_t deadline, jv *ret,
                        struct rts_err *err);

/* Sends an event, without waiting for a host that is not reading. */
void host_tell(struct host *host, jv event);

/* Waits until all has been sent, or we are cancelled. */
void host_flush(struct host *host, deadline_t deadline);

void host_close(struct host *host);
