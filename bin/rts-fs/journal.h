/* A session's index of writes, as a value. rts-state(5) has the format. */
#pragma once

#include "json/json.h"

#define JOURNAL_VERSION 1

/* What was at a path before a turn's first write to it. */
#define BEFORE_ABSENT "absent"
#define BEFORE_FILE "file"
#define BEFORE_TOO_LARGE "too-large"

/* Fails as bad_state. */
MUST_CHECK int journal_parse(struct span text, jv *ret, struct rts_err *err);

/* {turn: [path, …], …}, each in the order of its first write. */
jv journal_turns(jv index);

/* Forgets the oldest turns, but never `current`, until there are at most `max_turns`. */
void journal_retain(jv *index, int64_t max_turns, const char *current);

/*
 * Takes the writes of turn `from` and later out of `index`, and says what undoing them means:
 * {path: {before, written: [sha256, …]}, …}, where `written` is what they can have left there.
 */
MUST_CHECK int journal_rewind(jv *index, const char *from, jv *ret, struct rts_err *err);
