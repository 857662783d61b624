/* The spawning program, which under --host answers calls in JSON Lines on our stdin and stdout. */
#pragma once

#include "json/json.h"

/* Starts as { 0 }. */
struct host {
    struct buf to_send, received;
    bool overlong; /* the line being received is dropped */
    int64_t last_id;
};

/*
 * Sends `question` with a new id and the caller's identity, and gives the answer with that id. If
 * the deadline or a cancellation comes first, the host is told to cancel.
 */
MUST_CHECK int host_ask(struct host *host, jv question, jv caller, deadline_t deadline, jv *ret,
                        struct rts_err *err);

/* Sends an event, without waiting for a host that is not reading. */
void host_tell(struct host *host, jv event);

void host_close(struct host *host);
