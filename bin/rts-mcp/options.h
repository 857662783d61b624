/* The command line. */
#pragma once

#include "tools.h"

/*
 * Fills in box->groups, and gives the value of --user or NULL. Returns 1 if it has printed the help
 * or the version.
 */
MUST_CHECK int options_parse(int argc, char **argv, struct toolbox *box, const char **ret_user,
                             struct rts_err *err);
