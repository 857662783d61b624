/* Progress on stderr. It shows numbers only, so a server cannot write to the terminal. */
#include "progress.h"

#include "bounds.h"

#include <inttypes.h>
#include <stdio.h>

#define CLEAR_LINE "\r\033[K"

void progress_show(struct progress *progress, size_t bytes, int64_t total)
{
    if (deadline_left_ms(progress->next) > 0)
        return;
    progress->next = deadline_in(FETCH_PROGRESS_INTERVAL_MS);
    int64_t done = (int64_t)bytes;
    if (total > 0)
        fprintf(stderr, CLEAR_LINE "%" PRId64 " of %" PRId64 " KiB (%" PRId64 "%%)", done / KIB(1),
                total / KIB(1), 100 * done / total);
    else
        fprintf(stderr, CLEAR_LINE "%" PRId64 " KiB", done / KIB(1));
}

void progress_clear(struct progress *progress)
{
    if (progress->next)
        fputs(CLEAR_LINE, stderr);
    progress->next = 0;
}
