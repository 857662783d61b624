/* Under --host, the one process that talks to the host. So no secret passes the supervisor. */
#pragma once

#include "proxy.h"

/* Answers questions on `desk`, a SOCK_SEQPACKET socket, until it is cancelled. */
void clerk_serve(const struct proxy *proxy, int desk);

/* For a monitor: asks with the other end of `desk`. `question` is {rule, host, header}. */
MUST_CHECK int clerk_ask(int desk, jv question, deadline_t deadline, struct buf *ret,
                         struct rts_err *err);
