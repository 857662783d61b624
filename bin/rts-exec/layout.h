/* What a command's sandbox consists of. */
#pragma once

#include "proxy.h"
#include "quota.h"

#include "base/lease.h"

/* Starts as { 0 }. */
struct layout {
    struct sandbox_spec spec;
    struct quota quota;
    struct proxy proxy; /* listening, but not started */
    char *run_root;
    struct lease rundir;
};

/*
 * The spec's argv is init's, up to its flags. The caller adds "--" and the command. Release `ret`
 * even after a failure.
 */
MUST_CHECK int layout_sandbox(const struct options *options, const struct workspace *workspace,
                              struct layout *ret, struct rts_err *err);

/*
 * Inside many containers, bwrap cannot mount /proc. If that is the failure in `err`, this leaves
 * /proc out and returns true. The command has not run yet, and most commands need no /proc, so the
 * caller tries again.
 */
bool layout_drop_proc(struct layout *layout, const struct rts_err *err);

void layout_free(struct layout *layout);
#define AUTO_LAYOUT CLEANUP(layout_free) struct layout
