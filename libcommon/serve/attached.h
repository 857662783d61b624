/* Being the child of another rts program; broker/broker.h is the other side. */
#pragma once

#include "serve/grant.h"

/* Serves the job in the mode that it names, and returns the exit status. */
int serve_attached(const struct mode *(*mode_named)(const char *name));
