/* The caller's terminal, which a command reaches only through a pseudo-terminal of its own. */
#pragma once

#include "init/contract.h"
#include "streams.h"

struct terminal {
    int keyboard, screen; /* the caller's, or -1 if none of our streams is a terminal */
    int master;           /* of the command's pseudo-terminal, once init has sent it */
    bool is_stdin;
    bool is_shared; /* other programs, such as a pager after us in a pipeline, may be using it */
    bool is_wanted; /* the command is in the foreground of its pseudo-terminal */
    bool is_taken;  /* we have put it in raw mode, and pass every key on */
    struct termios saved, raw;
};

/* Looks at our streams, and describes the pseudo-terminal that init should make. */
void terminal_open(struct terminal *ret, struct init_handover *handover);

/* Whether a line has been typed that no other program seems to be waiting for. */
bool terminal_has_line(const struct terminal *terminal);

/*
 * Takes the keyboard if the command wants it and we are in the foreground. Call it before each
 * poll.
 */
void terminal_tend(struct terminal *terminal, struct copy *keys);

/*
 * Whether the last thing typed was this control key, such as VINTR, and raw mode kept its signal
 * from the other processes of our job.
 */
bool terminal_swallowed(const struct terminal *terminal, const struct copy *keys, int key);

/* Whether we are the foreground job of a shell or script at this terminal. */
bool terminal_runs_us(const struct terminal *terminal);

/* These two are safe in a signal handler. The second puts the caller's modes back. */
void terminal_resize(const struct terminal *terminal);
void terminal_restore(struct terminal *terminal);

void terminal_close(struct terminal *terminal);
