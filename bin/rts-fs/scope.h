/* All that the flags put within a call's reach: its roots, and a session's checkpoints. */
#pragma once

#include "bounds.h"
#include "store.h"

struct scope {
    enum policy policy;
    struct root roots[DOCS_MAX_ROOTS];
    size_t count;
    jv names; /* of docs roots: [{name}, …] */
    struct store store;
};
#define SCOPE_INIT ((struct scope){ .names = jv_array(), .store = STORE_INIT })

MUST_CHECK int scope_open(struct scope *scope, const struct options *options, struct rts_err *err);

void scope_close(struct scope *scope);
#define AUTO_SCOPE CLEANUP(scope_close) struct scope

/* The root that a tool's arguments mean. */
MUST_CHECK int scope_choose(const struct scope *scope, jv arguments, const struct root **ret,
                            struct rts_err *err);

/* Gives up every other file for good, where the kernel has Landlock. */
MUST_CHECK int scope_confine(const struct scope *scope, bool writes, struct rts_err *err);
