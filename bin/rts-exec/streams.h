/* The stdin, stdout and stderr of a command after "--". */
#pragma once

#include "bounds.h"

#include "base/error.h"

#include <poll.h>

/*
 * Bytes on their way from one descriptor to another. It owns both, and `from` is -1 once it has
 * ended.
 */
struct copy {
    int from, to;
    bool to_blocks; /* a large write to `to` could wait for a reader */
    int failure; /* a negative errno, if bytes were lost for a cause that the caller cannot know */
    size_t start, end;
    char bytes[EXEC_COPY_BUFFER_BYTES];
};

enum { FROM_STDIN, TO_STDOUT, TO_STDERR, FROM_KEYBOARD, TO_SCREEN, STREAMS_COPIES };

struct streams {
    int given[3]; /* the command's, until init has them */
    struct copy copies[STREAMS_COPIES];

    /* These let us leave on our stdin whatever the command has not read. */
    int unread_pipe; /* the command's end of the pipe that we fill */
    enum { INPUT_OTHER, INPUT_FILE, INPUT_PIPE } input;
    size_t lent;      /* how much of an INPUT_PIPE is also in that pipe */
    bool awaits_room; /* in that pipe, and not more bytes on our stdin */
};

/* Chooses what the command gets for each of our streams. Release `ret` even after a failure. */
MUST_CHECK int streams_open(struct streams *ret);

/* Call this once init has `given`. */
void streams_let_go(struct streams *streams);

/* Starts a copy between duplicates of two descriptors. */
void copy_start(struct copy *copy, int from, int to);
void copy_end(struct copy *copy);

/* Fills in what each copy waits for. After a poll, streams_serve moves what is ready. */
void streams_interest(const struct streams *streams, struct pollfd fds[STREAMS_COPIES]);
void streams_serve(struct streams *streams, const struct pollfd fds[STREAMS_COPIES]);

/* Writes what the command has written so far. */
void streams_drain(struct streams *streams);

/*
 * Once the sandbox has ended: writes the rest of its output, and gives back what it did not read.
 */
MUST_CHECK int streams_finish(struct streams *streams, struct rts_err *err);

void streams_close(struct streams *streams);
