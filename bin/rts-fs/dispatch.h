/* Everything that happens between naming a tool and its handler, so that none can forget a step. */
#pragma once

#include "scope.h"

/* Runs the tool that `options` name, on the arguments from stdin. */
MUST_CHECK int dispatch(const struct options *options, struct scope *scope, jv *reply,
                        struct rts_err *err);
