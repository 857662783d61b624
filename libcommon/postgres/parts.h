/* The operations of the store on PostgreSQL, by the file that has them. Private to this folder. */
#pragma once

#include "postgres/database.h"
#include "store/store.h"

/* For a function that returns nothing. */
static inline int database_do(const struct plan *plan, const struct database_call *call,
                              struct rts_err *err)
{
    AUTO_CELLS ignored = { 0 };
    return database_call(plan, call, &ignored, err);
}

/* places.c */
typeof(*postgres_ops.line_up) postgres_line_up;
typeof(*postgres_ops.await) postgres_await;
typeof(*postgres_ops.check_claim) postgres_check_claim;
/* Takes a place for a workspace unless *place is one, and waits until it leads. */
MUST_CHECK int postgres_take(const struct plan *plan, const char *name, deadline_t deadline,
                             struct store_place *place, struct rts_err *err);
/*
 * Notes what the database has said, in answer to a call made at `asked`, of how long a claim holds.
 */
MUST_CHECK int postgres_confirm(struct store_claim *claim, deadline_t asked, int64_t held_ms,
                                struct rts_err *err);

/* documents.c */
typeof(*postgres_ops.read_routing) postgres_read_routing, postgres_inspect_routing;
typeof(*postgres_ops.set_routing) postgres_set_routing;
typeof(*postgres_ops.add_routing) postgres_add_routing;
typeof(*postgres_ops.use_document) postgres_use_document;
MUST_CHECK int postgres_decode_blocks(struct span text, jv *ret, struct rts_err *err);

/* counters.c */
typeof(*postgres_ops.charge) postgres_charge;
typeof(*postgres_ops.list_counters) postgres_list_counters;
