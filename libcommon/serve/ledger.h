/* The counters behind the quotas: an SQLite file beside the routing file, shared by all turns. */
#pragma once

#include "json/json.h"

#define LEDGER_SUFFIX ".ledger"

struct amounts {
    int64_t turns, tokens;
};

/* One subject's counter for one window. `name` is a digest, so the file holds no guest's id. */
struct counter {
    const char *name;
    int64_t ends; /* seconds since 1970 */
};

/* Starts as { 0 }, and opens itself at the first ledger_begin. */
struct ledger {
    struct sqlite3 *db;
    char *path;
    deadline_t deadline;
};

/* Starts a transaction that excludes every other writer. */
MUST_CHECK int ledger_begin(struct ledger *ledger, jv config, deadline_t deadline,
                            struct rts_err *err);

MUST_CHECK int ledger_read(struct ledger *ledger, struct counter counter, struct amounts *ret,
                           struct rts_err *err);

/* The amounts may be negative. */
MUST_CHECK int ledger_add(struct ledger *ledger, struct counter counter, struct amounts more,
                          struct rts_err *err);

/* If `r` is 0, commits to disk; otherwise undoes the transaction and returns `r`. */
MUST_CHECK int ledger_end(struct ledger *ledger, int r, struct rts_err *err);

void ledger_close(struct ledger *ledger);
