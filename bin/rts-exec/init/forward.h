/* Forwards a port in the sandbox to the proxy's socket. Failures are a negative errno. */
#pragma once

#include "base/core.h"

#include <poll.h>

MUST_CHECK int forward_listen(void);

enum { FORWARD_OTHER_FDS = 3 };

/*
 * Waits once for `listener`, which may be -1, for its connections and for the caller's `others`.
 * Serves the connections that are ready, and fills in the `revents` of the others.
 */
MUST_CHECK int forward_poll(int listener, struct pollfd others[FORWARD_OTHER_FDS]);
