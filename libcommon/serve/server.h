/* The serving half. */
#pragma once

#include "serve/grant.h"

/*
 * In a child that has just been forked: gives up everything but the two sockets, and serves until
 * the monitor's end of `link` closes.
 */
_Noreturn void server_run(const struct grant *grant, int listener, int link);
