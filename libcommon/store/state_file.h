/* The files of a workspace. Private to this folder, and to the store that keeps them as rows. */
#pragma once

#include "store/channel_dir.h"
#include "json/fields.h"

#define STATE_FORMAT_VERSION 1
/* The size of a blank journal is a multiple of this; see journal.c. */
#define STATE_BLANK_UNIT_BYTES KIB(4)

struct state_file {
    const char *name;
    const char *key; /* a part's name in the journal, and in its own file if that is versioned */
    bool versioned;  /* {"version":1, …}; pi-roundtable-sandbox's files are bare arrays */
    size_t max_bytes;
    const struct field *shape;
};

/* Each part has a file. The history has a second one, for what is too old for the first. */
enum { STATE_OLDER_HISTORY = STORE_PARTS, STATE_FILES };
extern const struct state_file state_parts[STATE_FILES], state_journal;

/* Replaces the files that are not absent, all or none: journal.c */
MUST_CHECK int state_files_commit(const struct channel_dir *home, const jv parts[STATE_FILES],
                                  struct rts_err *err);

/*
 * Parses a file's content. `fault` is bad_state if it is too new, and otherwise says how it is
 * damaged.
 */
MUST_CHECK int state_file_decode(const struct state_file *file, struct buf *text, jv *ret,
                                 struct rts_err *fault);

/* Appends a file's content, given the JSON text of its array. */
void state_file_encode(const struct state_file *file, struct span array, struct buf *out);

/* The array in what a file or the journal has been decoded to. parts.c */
jv state_file_array(const struct state_file *file, jv decoded);

/*
 * Puts the older entries before *history. Returns false if they were written for another history.
 */
bool state_join_history(jv older_records, jv *history);

/*
 * Spreads parts over files, which the caller frees. `has_older` is whether the second file exists.
 */
void state_split_parts(const jv parts[STORE_PARTS], bool has_older, jv (*ret)[STATE_FILES]);
void state_files_free(jv (*files)[STATE_FILES]);

/* Leaves *ret alone if the file is missing, or damaged and now set aside. */
MUST_CHECK int state_file_read(const struct channel_dir *home, const struct state_file *file,
                               jv *ret, struct rts_err *err);

/* A new name for the damaged file `name`. */
char *state_aside_name(const char *name);

/* Renames whatever is at `name` out of the way, and warns that it did and why. */
MUST_CHECK int state_file_set_aside(const struct channel_dir *home, const char *name,
                                    const char *why, struct rts_err *err);
