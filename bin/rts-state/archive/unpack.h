/* Reading an archive into empty directories. */
#pragma once

#include "../workspaces.h"

struct unpack_job {
    int from;
    int into[WORKSPACE_KINDS]; /* -1 for Pi's if the config has no place for them */
    int64_t max_bytes;
    jv wanted; /* an object whose keys are the names to keep; if it is empty, all are */
};

/*
 * Makes one directory in `into` for each wanted workspace, unsynced, and gives the checked
 * manifest. Success means that the whole archive is sound; after a failure, discard `into`.
 */
MUST_CHECK int unpack(const struct unpack_job *job, jv *ret, struct rts_err *err);
