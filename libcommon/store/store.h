/* What an installation keeps between turns, behind one table of operations. */
#pragma once

#include "base/digest.h"
#include "plan/plan.h"
#include "store/routes.h"

/* The parts of a channel's state, each of which is an array. */
enum store_part {
    STORE_NOTES,   /* [{scope, key, text}] */
    STORE_HISTORY, /* [{role, content}] */
    STORE_REPLIES, /* [{turnId, speakerId, principalId, digest, reply}], oldest first */
    STORE_SIZES,   /* [{config, until, contextBytes?, outputTokens?}]: see turn/sizes.c */
    STORE_PARTS,
};

#define STORE_TOKEN_CHARS 32

/*
 * Shows a shared store that a channel is still ours. It is empty on local files, which have a lock.
 */
struct store_claim {
    char token[STORE_TOKEN_CHARS + 1];
    deadline_t sure_until; /* the lease cannot have run out before then */
};

/* A place in a channel's queue, in a store that several machines share. Starts as { 0 }. */
struct store_place {
    struct store_claim claim;
    int socket; /* it becomes readable when the place leads or is lost, and closing it gives it up
                 */
    bool leads;
};

static inline void store_leave(struct store_place *place)
{
    if (*place->claim.token)
        close(place->socket);
    *place = (struct store_place){ 0 };
}

/* What a newcomer to that queue finds. */
struct store_crowd {
    int64_t in_channel, of_guest; /* the turns that are waiting */
    bool is_repeat;               /* one of the channel's has the same turnId */
    jv blocks;                    /* the caller frees it */
};

/* One channel's state, while it is open. Starts as { 0 }. */
struct store {
    const struct store_ops *ops;
    void *state;
    const char *channel; /* borrowed */
    bool hurries; /* from check_room on, it does as much of a commit as it can before or after it */
    struct store_place place;
    const char
        *copy; /* in a shared store, a local folder that stands in for the workspace; or NULL */
    jv transcribed; /* in a shared store, a turn that a commit adds to the transcript; borrowed */
};

struct amounts {
    int64_t turns, tokens, cost;
};

/* What one subject has used of a quota in one window. */
struct counter {
    struct digest name;
    struct digest former_name; /* in a ledger of version 1, which knew guests by bare ids */
    int64_t ends;              /* seconds since 1970 */
    struct amounts used;
    struct amounts
        ceiling;    /* `decide` sets the most that `used` could have been, to the same effect */
    int64_t warned; /* a bit for each amount that the operator has been warned of */
};
typedef LIST_OF(struct counter) counter_list;

/* Looks at the counters, and either fails or changes them. */
typedef int store_decide_fn(counter_list counters, void *context, struct rts_err *err);

/* Changes a value that no other writer can touch meanwhile. */
typedef int store_change_fn(jv *value, void *context, struct rts_err *err);

/* A value that belongs to the whole installation, and that is stored as one text. */
struct store_document {
    const char *name;
    const char *if_removed; /* for an operator who finds it damaged: "remove it to …" */
    /* Uses `text` up. That is NULL if nothing has been stored yet. */
    int (*decode)(struct buf *text, jv *ret, struct rts_err *err);
    int (*encode)(jv value, struct buf *out); /* 0, or a negative errno if it is too large */
};

struct store_ops {
    /*
     * Takes the channel for writing, until `close`. Fails as `busy` at the deadline. If ret->place
     * is set already, it is used. Close `ret` even after a failure.
     */
    int (*hold)(const struct plan *plan, const char *channel, deadline_t deadline,
                struct store *ret, struct rts_err *err);
    /* Opens the channel for reading, without waiting. Its parts may then differ in age. */
    int (*view)(const struct plan *plan, const char *channel, struct store *ret,
                struct rts_err *err);
    void (*close)(struct store *store);

    /* A part that is damaged is set aside with a warning, and reads as empty. */
    int (*read)(const struct store *store, enum store_part part, jv *ret, struct rts_err *err);
    /* Fails if a commit of this size would fail now, so that no reply is paid for in vain. */
    int (*check_room)(const struct store *store, size_t bytes, struct rts_err *err);
    /* For a store that hurries, does the slow part of a commit that is to come. It may be NULL. */
    void (*expect_commit)(const struct store *store);
    /* Replaces the parts that are not absent, all or none, and durably. */
    int (*commit)(const struct store *store, const jv parts[STORE_PARTS], struct rts_err *err);

    /* The channels that are sandboxed, as in routes.h. If that is not known, it fails. */
    int (*read_routing)(const struct plan *plan, jv *ret, struct rts_err *err);
    int (*set_routing)(const struct plan *plan, const char *channel, bool enabled,
                       struct rts_err *err);
    /*
     * The same as read_routing, but it writes nothing, and leaves *ret alone if there is none yet.
     */
    int (*inspect_routing)(const struct plan *plan, jv *ret, struct rts_err *err);
    /* Turns on all that the routes `more` have on, as one change. */
    int (*add_routing)(const struct plan *plan, jv more, bool replace_damaged, struct rts_err *err);

    /*
     * Reads the counters, calls `decide` and writes them, durably and with no writer in between.
     */
    int (*charge)(const struct plan *plan, counter_list counters, store_decide_fn *decide,
                  void *context, deadline_t deadline, struct rts_err *err);

    /* Appends every counter whose window has not ended. The caller frees into->items. */
    int (*list_counters)(const struct plan *plan, counter_list *into, struct rts_err *err);

    /*
     * Gives a document's value, unless `ret` is NULL. With a `change`, it first applies and saves
     * that, with no writer in between. A document that cannot be read is a failure.
     */
    int (*use_document)(const struct plan *plan, const struct store_document *document,
                        store_change_fn *change, void *context, jv *ret, struct rts_err *err);

    /* Adds a turn to the channel's transcript. The caller need not hold the channel. */
    int (*transcribe)(const struct plan *plan, const char *channel, jv turn, struct rts_err *err);
    /* Deletes the transcripts that are too old, in every channel. It seldom has anything to do. */
    void (*expire_transcripts)(const struct plan *plan, struct rts_err *err);

    /* The rest is only for a store that several machines share, and is otherwise NULL. */

    /* Takes the last place in the queue of the caller's channel, without waiting. */
    int (*line_up)(const struct plan *plan, const struct caller *caller, struct store_place *ret,
                   struct store_crowd *ret_crowd, struct rts_err *err);
    /* Waits until the place leads. Returns 1 if the deadline comes first. */
    int (*await)(struct store_place *place, deadline_t deadline, struct rts_err *err);
    /* Fails as `busy` if the channel is no longer ours. */
    int (*check_claim)(const struct plan *plan, struct store_claim *claim, struct rts_err *err);

    /*
     * Puts the guests' folder in a held channel's `copy`, unless it is there. A commit writes it
     * back.
     */
    int (*lay_out_folder)(const struct plan *plan, const char *channel, const char *copy,
                          struct rts_err *err);

    /* For upkeep, which works on whole copies. `name` is a workspace's: the hash of its key. */

    /* {name: its channel's key, or null}, for every workspace. */
    int (*list)(const struct plan *plan, jv *ret, struct rts_err *err);
    /*
     * Lays a workspace out in ret->copy, where the guests' files are empty unless `is_whole`. It
     * waits until `deadline` to hold the workspace, unless that is 0.
     */
    int (*open_copy)(const struct plan *plan, const char *name, deadline_t deadline, bool is_whole,
                     struct store *ret, struct rts_err *err);
    /*
     * Makes a held workspace equal to the folder `dir`, or erases it if that is -1, and lets go of
     * it.
     */
    int (*save_copy)(const struct store *store, int dir, struct rts_err *err);
};

extern const struct store_ops files_ops, postgres_ops;

/* The store that the plan names. */
static inline const struct store_ops *store_ops(const struct plan *plan)
{
    return plan_is_shared(plan) ? &postgres_ops : &files_ops;
}

static inline void store_expect_commit(const struct store *store)
{
    if (store->hurries && store->ops->expect_commit)
        store->ops->expect_commit(store);
}

static inline void store_close(struct store *store)
{
    if (store->ops)
        store->ops->close(store);
    store_leave(&store->place);
    *store = (struct store){ 0 };
}
#define AUTO_STORE CLEANUP(store_close) struct store
