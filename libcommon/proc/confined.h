/* A child process that parses a stranger's bytes, and can talk only to its parent. */
#pragma once

#include "proc/proc.h"

/* The only descriptors that the child has, beside a stderr that leads to its parent. */
enum { CONFINED_PEER_FD = 3, CONFINED_LINK_FD };

/* The parent's side. Starts as { .name = … }, the child's name in messages. */
struct confined {
    const char *name;
    pid_t pid;
    int link; /* a socket to the child */
    int stderr_pipe;
};

/*
 * Returns 0 in the child, 1 in the parent, or a negative errno. `peer` is the stranger's socket.
 * The child has no environment and no file system. It must load a filter, with confine_to, before
 * it reads a byte. Fork before reading any secret, since the child gets a copy of our memory.
 */
MUST_CHECK int confined_fork(int peer, struct confined *child);

/*
 * Runs one of our programs, which confines itself. Its descriptor 3 is the other end of
 * child->link, which here is a stream, and `fds` follow that one. If `server` is a child that is in
 * confined_serve_forks, the new one is a fork of that, which saves loading the program.
 */
MUST_CHECK int confined_spawn(const char *const *argv, const struct confined *server,
                              const int *fds, size_t count, struct confined *child);

/* For such a program. It returns only in a fork, which has been given `count` such `fds`. */
MUST_CHECK int confined_serve_forks(size_t count);

/*
 * Ends the child. Fails as `system` if it had already crashed or given up. Otherwise `err` is left
 * alone, and *ret, if `ret` is not NULL, is what refusals_describe says of the child.
 */
MUST_CHECK int confined_stop(struct confined *child, char **ret, struct rts_err *err);

/* Ends the child without asking how it fared. Harmless if there is none. */
void confined_end(struct confined *child);
#define AUTO_CONFINED CLEANUP(confined_end) struct confined
