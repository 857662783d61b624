/* The command line, which is all the authority that a call has. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/room.h"

/* Once parsed, with the defaults filled in. */
struct options {
    const char *root; /* or else: */
    struct strv docs; /* NAME=DIR */
    struct strv forbidden;
    struct strv operands; /* the tool */
    const char *user;
    bool describe, text;

    int64_t max_output_chars, max_output_bytes; /* no bytes: no limit */
    int64_t max_read_lines, max_entries, max_matches, max_files_scanned;
    int64_t match_timeout_ms, max_file_bytes;

    bool read_only, approved, check;
    struct strv denied, ignored, needs_approval;
    struct room quota;

    const char *state, *session;
    const char *turn; /* has no default here: a rewind needs one to be named */
    int64_t max_turns;
    bool dry_run, force;
};

/* Returns 1 if it has printed the help or the version. */
MUST_CHECK int options_parse(int argc, char **argv, struct options *ret, struct rts_err *err);

void options_free(struct options *options);
#define AUTO_OPTIONS CLEANUP(options_free) struct options
