/* The process that rts-session starts. It carries out no call, and so never waits for one. */
#pragma once

#include "serve/grant.h"

/* Obeys rts-session, and gives the serving half's calls to lanes, until we are cancelled. */
MUST_CHECK int supervisor_run(const struct grant *widest, int link, struct rts_err *err);
