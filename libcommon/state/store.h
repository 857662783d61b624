/* One channel's workspace: its lock, and the files that change together or not at all. */
#pragma once

#include "base/digest.h"
#include "json/json.h"

enum store_part {
    STORE_NOTES,   /* [{scope, key, text}] */
    STORE_HISTORY, /* [{role, content}] */
    STORE_REPLIES, /* [{turnId, speakerId, principalId, digest, reply}], oldest first */
    STORE_PARTS,
};

enum store_access {
    STORE_WRITE, /* waits for the lock, for at most turnTimeoutMs, and then is `busy` */
    STORE_READ,  /* never waits and never creates; each part is whole, but they may differ in age */
};

/* Starts as { 0 }. */
struct store {
    char *path;
    int root, dir; /* `dir` is -1 when there is nothing to read */
    bool locked, created;
};

/* Whoever gets the lock first finishes the commit that a crash may have interrupted. */
MUST_CHECK int store_open(jv config, const char *channel, enum store_access access_wanted,
                          struct store *ret, struct rts_err *err);

/* Unlocks. A workspace that we made and never wrote to is removed again. */
void store_close(struct store *store);
#define AUTO_STORE CLEANUP(store_close) struct store

/*
 * A part, as an array. A damaged file is set aside with a warning and reads as empty. One that
 * cannot be read is not damaged: that is a failure.
 */
MUST_CHECK int store_read(const struct store *store, enum store_part part, jv *ret,
                          struct rts_err *err);

/* Replaces the parts that are not absent, all or none. They are on disk when this returns 0. */
MUST_CHECK int store_commit(const struct store *store, const jv parts[STORE_PARTS],
                            struct rts_err *err);
