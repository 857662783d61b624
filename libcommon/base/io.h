/* Bounded, cancellable reads and writes on descriptors. Results are 0 or a negative errno. */
#pragma once

#include "base/buf.h"
#include "base/wait.h"

/* One read(), appended to `into`: the count, 0 at the end, or -EFBIG once `into` passes `max`. */
MUST_CHECK ssize_t io_read_some(int fd, size_t max, struct buf *into);

/* Appends until the end of input; -EFBIG as soon as `into` passes `max`. */
MUST_CHECK int io_read_all(int fd, size_t max, deadline_t deadline, struct buf *into);

/* Appends one line without its newline, and leaves what follows for another process to read. */
MUST_CHECK int io_read_line(int fd, size_t max, deadline_t deadline, struct buf *into);

/* Writes everything. The deadline holds only if `fd` is non-blocking. */
MUST_CHECK int io_write_all(int fd, struct span bytes, deadline_t deadline);

MUST_CHECK int io_set_nonblocking(int fd);

/* A descriptor that reads `content` from its start, never blocks, and cannot be written. */
MUST_CHECK int io_sealed_file(struct span content);
/* The same in two steps, for content that is written in pieces. */
MUST_CHECK int io_file_to_seal(void);
MUST_CHECK int io_seal(int fd);
/*
 * For a file that another process has just written, where io_seal would wait for every processor.
 * That process can still write through a mapping, so each reader must check the copy that it reads.
 */
MUST_CHECK int io_seal_received(int fd);
/*
 * Appends the start of a sealed file, up to `most` bytes. Others may be reading it at the same
 * time.
 */
MUST_CHECK int io_read_sealed(int fd, size_t most, struct buf *into);

/* A listening or connected Unix stream socket at `path`. */
MUST_CHECK int io_unix_listen(const char *path);
/* With SOCK_NONBLOCK in `flags`, a listener whose queue is full gives -EAGAIN and no wait. */
MUST_CHECK int io_unix_connect(const char *path, int flags);

/* Sends one message with `count` descriptors, of at most IO_MAX_FDS. `flags` are sendmsg's. */
#define IO_MAX_FDS 12
MUST_CHECK int io_send_fds(int socket, struct span bytes, const int *fds, size_t count, int flags);

/*
 * Receives one message without waiting, and returns its length. The rest of `fds` become -1. It
 * gives -EAGAIN if there is none yet, -EPIPE at the end, and -EBADMSG for one that is too large.
 */
MUST_CHECK ssize_t io_receive_fds(int socket, void *bytes, size_t size, int *fds, size_t count);
