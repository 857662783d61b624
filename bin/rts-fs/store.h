/* One session's checkpoints on disk: an index, and copies of files named by their SHA-256. */
#pragma once

#include "journal.h"
#include "options.h"
#include "root.h"

#include "base/digest.h"

struct store {
    const struct options *options;
    char *path;
    int dir; /* -1 if the session has none */
    char *root;
    jv index;
};
#define STORE_INIT ((struct store){ .dir = -1, .index = jv_invalid() })

/* Finds the session's folder, and refuses one that the tools could reach. Changes nothing. */
MUST_CHECK int store_locate(struct store *store, const struct options *options,
                            const struct root *root, struct rts_err *err);

/* Opens the folder, if there is one or `make` is set. */
MUST_CHECK int store_open(struct store *store, bool make, struct rts_err *err);

/* Locks the session for as long as we run, and reads its index. */
MUST_CHECK int store_load(struct store *store, struct rts_err *err);

void store_close(struct store *store);
#define AUTO_STORE CLEANUP(store_close) struct store

/* Stores `index` durably, and removes the copies that it no longer names. */
MUST_CHECK int store_save(struct store *store, struct rts_err *err);

/* Forgets the session, whatever state it is in. */
MUST_CHECK int store_clear(struct store *store, struct rts_err *err);

MUST_CHECK int store_put_copy(struct store *store, struct span content, struct digest *ret,
                              struct rts_err *err);
MUST_CHECK int store_get_copy(const struct store *store, const char *sha256, struct buf *ret,
                              struct rts_err *err);

bool store_has_write(const struct store *store, const char *turn, const char *path);

/* Records a write that is about to happen. `before` is absent unless it is the turn's first. */
MUST_CHECK int store_begin_write(struct store *store, const char *turn, const char *path, jv before,
                                 struct span content, struct rts_err *err);
MUST_CHECK int store_end_write(struct store *store, bool happened, struct rts_err *err);
