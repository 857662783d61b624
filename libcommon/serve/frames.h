/*
 * An answer that is passed on as it comes. Each frame is a 32-bit length and that many bytes. The
 * first is {"status", "headers", "ifCut"?}, and an empty one is the last: an answer that stops
 * anywhere else was cut, whoever stopped it and however.
 */
#pragma once

#include "base/buf.h"

void frames_add(struct buf *out, struct span frame);

/* The serving half's end. Starts as { 0 }. */
struct frames {
    struct buf received;
    size_t at; /* where the next frame starts */
    bool complete;
};

enum frames_news {
    FRAMES_ONE,      /* *ret is the next frame, until the next call */
    FRAMES_NOT_YET,  /* ask again when `fd` is readable */
    FRAMES_COMPLETE, /* the last has come, and the monitor has closed the call */
    FRAMES_CUT,
};

/* Reads from the non-blocking `fd` only when it has no whole frame: that is the backpressure. */
enum frames_news frames_next(struct frames *frames, int fd, struct span *ret);
