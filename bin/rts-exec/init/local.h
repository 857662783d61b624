/* Requests that a client sent to the proxy, though they are for a server inside the sandbox. */
#pragma once

#include "base/buf.h"

/*
 * Looks at the first bytes from `client`. If they ask for an address and port at which one of
 * the sandbox's own servers listens, returns a socket connected to that server, and sets *ret_skip
 * to the number of leading bytes that the server should not get. Otherwise returns -1 and leaves
 * `request` as it was. `request` must end with a NUL.
 */
int local_connect(int client, char *request, size_t *ret_skip);
