/* The directories of workspaceRoot, as upkeep sees them. */
#pragma once

#include "base/lease.h"
#include "state/store.h"

/* Directories on their way in or out. Each is a lease: if nobody holds it, it is a leftover. */
#define TRANSIT_PREFIX ".rts-transit-"

/* The names of these channels' workspaces, or with no channel, all that workspaceRoot has. Sorted.
 */
MUST_CHECK int workspaces_list(jv config, const struct strv *channels, struct strv *into,
                               struct rts_err *err);

/* Those of the keys in an array that are among `channels`, or with no channel, all. */
jv workspaces_chosen(jv keys, const struct strv *channels);

/* {name: key}, for the keys in an array and in `more`. */
jv workspaces_keys(jv channels, const struct strv *more);

typedef int workspace_fn(const char *name, void *context, struct rts_err *err);

/* Visits each in turn. One that fails does not stop the others, but fails the whole. */
MUST_CHECK int workspaces_each(jv config, const struct strv *channels, workspace_fn *visit,
                               void *context, struct rts_err *err);

/* Erases a locked workspace. To a turn it is gone in one step, even if we are killed. */
MUST_CHECK int workspace_erase(const struct store *store, struct rts_err *err);

/* Removes what a killed restore or purge left, and warns of any that stays. */
void workspaces_sweep(jv config, struct rts_err *err);
