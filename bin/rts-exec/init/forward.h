/* From the sandbox's own loopback to the proxy's socket. Failures are a negative errno. */
#pragma once

#include "base/core.h"

MUST_CHECK int forward_listen(void);

/* Serves `listener`, which may be -1, until `interrupt` is readable. Connections outlast a call. */
MUST_CHECK int forward_until_readable(int listener, int interrupt);
