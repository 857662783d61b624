/* One line on a terminal that says how a download is going. */
#pragma once

#include "base/wait.h"

/* Starts as { 0 }. */
struct progress {
    deadline_t next; /* when to draw again; 0 while nothing is shown */
};

/* `total` is negative if unknown. */
void progress_show(struct progress *progress, size_t bytes, int64_t total);
void progress_clear(struct progress *progress);
