/* Writing an archive. */
#pragma once

#include "format.h"

#include "base/error.h"

#include <sys/stat.h>

/* Starts as { 0 }. */
struct packer {
    struct archive *archive;
    SHA2_CTX sum;
    int fd;
    struct buf pending; /* not yet written to `fd` */
    size_t written;
    size_t owed;  /* of the current entry's content */
    int64_t cost; /* what restore will count against --max-mb */
};

/* The suffix of `name` picks the compression. */
MUST_CHECK int pack_open(struct packer *packer, int fd, const char *name, struct rts_err *err);
void pack_free(struct packer *packer);

/* Starts an entry. A file's st_size bytes follow through pack_content; `target` is a link's. */
MUST_CHECK int pack_entry(struct packer *packer, const char *path, const struct stat *st,
                          const char *target, struct rts_err *err);
MUST_CHECK int pack_content(struct packer *packer, struct span bytes, struct rts_err *err);
/* A whole file of our own. */
MUST_CHECK int pack_text(struct packer *packer, const char *path, struct span text,
                         struct rts_err *err);

/* Writes what is pending. Until then, output waits in memory as far as it fits. */
MUST_CHECK int pack_flush(struct packer *packer, struct rts_err *err);

/* Adds the checksum, without which no restore accepts the archive, and flushes. */
MUST_CHECK int pack_finish(struct packer *packer, struct rts_err *err);
