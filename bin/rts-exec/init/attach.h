/* Init's side of INIT_ATTACH: the command's streams, its terminal and its signals. */
#pragma once

#include "base/core.h"

#include <sys/types.h>

struct attachment {
    int control;
    int streams[3];
    int terminal; /* the command's end of its pseudo-terminal, or -1 */
    bool in_foreground;
};

/* Gets the streams from rts-exec, and makes the terminal. Failures are a negative errno. */
MUST_CHECK int attach_open(struct attachment *ret);

/* In the command's process: takes the streams. */
MUST_CHECK int attach_enter(const struct attachment *attachment);

/* In init, before the command runs: makes it a job of its own, and lets go of its streams. */
MUST_CHECK int attach_adopt(struct attachment *attachment, pid_t command);

/* Acts on one byte from rts-exec. Fails if rts-exec has gone. */
MUST_CHECK int attach_serve(const struct attachment *attachment, pid_t command);

void attach_report_stop(const struct attachment *attachment, int signal);
