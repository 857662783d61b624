/* The file that a backup is written to, which gets its name only once it is whole. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct destination {
    int fd;
    int link; /* to the process that names the file; -1 for stdout */
    pid_t namer;
};
#define NO_DESTINATION ((struct destination){ -1, -1, 0 })

/*
 * Call this before giving up root: the file, and the right to name it, are then root's. For "-" it
 * takes stdout, and whatever is printed from then on goes to stderr.
 */
MUST_CHECK int destination_open(const char *path, struct destination *ret, struct rts_err *err);

/* Syncs the file and gives it its name. Without this, nothing remains of it. */
MUST_CHECK int destination_publish(const struct destination *destination, struct rts_err *err);

void destination_close(struct destination *destination);
