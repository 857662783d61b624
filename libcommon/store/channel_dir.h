/* One channel's directory on disk: its lock, and the files that change together or not at all. */
#pragma once

#include "store/store.h"

enum dir_access {
    DIR_WRITE, /* waits for the lock, for at most turnTimeoutMs, and then is `busy` */
    DIR_READ,  /* never waits and never creates; each part is whole, but they may differ in age */

    /* For upkeep. These take the files as they are, with any commit that a crash interrupted. */
    DIR_HOLD,    /* waits for the lock, for several turns' time, and never creates */
    DIR_CLAIM,   /* the same, but creates */
    DIR_IF_IDLE, /* takes the lock only if it is free, and never creates */
    DIR_INSPECT, /* takes no lock, and never creates */
    DIR_PREPARE, /* takes no lock, but creates */
};

/* A directory with a folder for each channel: workspaceRoot, or Pi's partyDir. */
struct channel_root {
    const char *key, *path; /* the config's key, for messages, and its value */
    int64_t turn_ms;
};

struct channel_root channel_root_of(const struct plan *plan);

/* Starts as { 0 }. */
struct channel_dir {
    char *path;
    int root, dir;         /* `dir` is -1 when there is nothing to read */
    struct store original; /* if this is a copy of a workspace in a shared store */
    bool locked, created;
    size_t blank_bytes; /* if set, channel_dir_check_room has made a blank journal of this size */
    bool has_synced_blank; /* and channel_dir_expect_commit has put it on disk */
};

/* Opens and locks the directory `name`, in either root. */
MUST_CHECK int channel_dir_open(struct channel_root root, const char *name,
                                enum dir_access access_wanted, struct channel_dir *ret,
                                struct rts_err *err);

/* Finishes an interrupted commit, in a directory that is locked. */
MUST_CHECK int channel_dir_recover(const struct channel_dir *home, struct rts_err *err);

/* A workspace's name is a hash, so this file says whose it is. */
#define CHANNEL_KEY_FILE "rts-channel.json"

/*
 * Names a directory that is being restored or erased, or is a copy. An unlocked one is left over.
 */
#define TRANSIT_PREFIX ".rts-transit-"

/* See store/transcript.h. */
#define TRANSCRIPT_FOLDER "rts-transcript"

/* Writes CHANNEL_KEY_FILE if it is missing. It only serves upkeep, so a failure is ignored. */
void channel_dir_record_key(const struct channel_dir *home, const char *channel);

/* The key of the workspace at `path`, or absent. It is checked against the workspace's name. */
jv channel_dir_key(const char *path);

/* The same for that file's text, and the text to write. */
jv channel_key_decode(struct span text, const char *name);
jv channel_key_encode(const char *channel);

/* The name of a channel's workspace. */
static inline struct digest channel_dir_name(const char *channel)
{
    return digest_of(span_of(channel));
}

/*
 * Whether `name` could be a channel's. pi-roundtable-sandbox keeps other directories beside them.
 */
bool channel_dir_is_name(const char *name);

/* Unlocks. A workspace that we made and never wrote to is removed again. */
void channel_dir_close(struct channel_dir *home);
#define AUTO_CHANNEL_DIR CLEANUP(channel_dir_close) struct channel_dir

/*
 * A part, as an array. A damaged file is set aside with a warning and reads as empty. One that
 * cannot be read is not damaged: that is a failure.
 */
MUST_CHECK int channel_dir_read(const struct channel_dir *home, enum store_part part, jv *ret,
                                struct rts_err *err);

/*
 * Fails if the disk has no room now for a commit of `bytes`, so that no reply is paid for in vain.
 * With `hurries` it keeps the journal's room, as a blank one. A commit then stops once it is
 * durable, and channel_dir_recover must follow, even if there was no commit.
 */
MUST_CHECK int channel_dir_check_room(struct channel_dir *home, size_t bytes, bool hurries,
                                      struct rts_err *err);

/* Puts the blank journal on disk, so that the commit needs only one short sync. */
void channel_dir_expect_commit(struct channel_dir *home);

/* Replaces the parts that are not absent, all or none. They are on disk when this returns 0. */
MUST_CHECK int channel_dir_commit(const struct channel_dir *home, const jv parts[STORE_PARTS],
                                  struct rts_err *err);

/* What a name at the top of a workspace stands for. */
enum state_role {
    STATE_ROLE_STATE,  /* a part, or the journal */
    STATE_ROLE_STAGED, /* of a commit; garbage once the workspace is locked and recovered */
    STATE_ROLE_SET_ASIDE,
    STATE_ROLE_KEY,
    STATE_ROLE_TRANSCRIPT,
    STATE_ROLE_OTHER,
};

enum state_role state_role_of(const char *name);

/*
 * Fails if `name` is a state file that a turn could not use, with a message that follows its path.
 */
MUST_CHECK int state_file_verify(int dir, const char *name, struct rts_err *err);
