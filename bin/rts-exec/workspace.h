/* The folder that a command works in. */
#pragma once

#include "options.h"

/* Starts as { 0 }. */
struct workspace {
    char *root; /* its real path on the host, or NULL if there is no workspace */
    char *at;   /* its path for the command */
    char *cwd;  /* where the command starts, as the command sees it */
    int fd;
};

/* Its errors name no host path. Release `ret` even after a failure. */
MUST_CHECK int workspace_open(const struct options *options, struct workspace *ret,
                              struct rts_err *err);

void workspace_close(struct workspace *workspace);
#define AUTO_WORKSPACE CLEANUP(workspace_close) struct workspace
