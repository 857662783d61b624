/*
 * For a handler that gives the status and the headers itself, or that streams. Each of these waits
 * for a slow guest, and fails as `timeout` or `cancelled`.
 */
#pragma once

#include "serve/monitor.h"

/* If the reply never reaches reply_end, the guest gets `if_cut`, or else a broken connection. */
MUST_CHECK int reply_begin(struct call *call, int64_t status, jv headers, const char *if_cut,
                           struct rts_err *err);

/* The guest gets all of `piece` or none of it. At most BROKER_MAX_FRAME_BYTES. */
MUST_CHECK int reply_send(struct call *call, struct span piece, struct rts_err *err);

MUST_CHECK int reply_end(struct call *call, struct rts_err *err);

/* All three, for a body of any size. */
MUST_CHECK int reply_whole(struct call *call, int64_t status, jv headers, struct span body,
                           struct rts_err *err);

/* The same for a string, as plain text, or for any other value as JSON. It may be absent. */
MUST_CHECK int reply_value(struct call *call, int64_t status, jv value, struct rts_err *err);
