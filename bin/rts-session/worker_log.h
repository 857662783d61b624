/* What a worker prints: passed on in bounded, escaped lines, of which the last are kept. */
#pragma once

#include "bounds.h"
#include "output.h"

#include "proc/proc.h"

struct log_stream {
    struct worker_log *log;
    struct buf line; /* begun, and not yet ended */
    size_t seen;     /* how much of the stream's own buffer has been taken */
};

/* It must not move once it is attached. */
struct worker_log {
    struct output *output;
    struct log_stream out, err;
    struct buf kept[SESSION_LOG_LINES_KEPT]; /* a ring */
    size_t count;

    size_t round_bytes; /* read since the last worker_log_next_round */
    deadline_t window_end;
    int64_t passed, dropped; /* in this window */
};

/* Sets up `io`, so that whatever is read from it comes here. */
void worker_log_attach(struct worker_log *log, struct output *output, struct proc_io *io);

static inline bool worker_log_wants_more(const struct worker_log *log)
{
    return log->round_bytes < SESSION_LOG_BYTES_PER_ROUND;
}

void worker_log_next_round(struct worker_log *log);

/* Once the worker has ended: takes what is still in its pipes. */
void worker_log_drain(struct worker_log *log, struct proc_io *io);

/* Logs the lines that were kept. */
void worker_log_recall(struct worker_log *log, const char *message);

void worker_log_free(struct worker_log *log);
