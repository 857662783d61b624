/*
 * The guests who are blocked, as an array of {principal, channel?, since, until?}. The times are
 * written as in the audit log, so they sort as text.
 */
#pragma once

#include "store/store.h"

extern const struct field blocks_item;
/* clang-format off */
#define BLOCKS_FIELD { "blocks", F_ARRAY, .max = RTS_MAX_BLOCKS, .item = &blocks_item }
/* clang-format on */

/* Those that have not run out. */
jv blocks_in_force(jv blocks);

/* Adds the blocks at `more`, a jv. Each replaces any of the same principal and channel. */
store_change_fn blocks_add;

extern const struct store_document blocks_document;

MUST_CHECK static inline int blocks_read(const struct plan *plan, jv *ret, struct rts_err *err)
{
    return store_ops(plan)->use_document(plan, &blocks_document, NULL, NULL, ret, err);
}

MUST_CHECK static inline int blocks_change(const struct plan *plan, store_change_fn *change,
                                           void *context, struct rts_err *err)
{
    return store_ops(plan)->use_document(plan, &blocks_document, change, context, NULL, err);
}
