/*
 * Confinement: the only way to anything in a root.
 *
 * root_resolve applies the policy and gives a path with no link in it. It may be out of date at
 * once, and nothing depends on it being right: open_beneath has the kernel refuse every link, so
 * what is opened is beneath the root and has the very names that were judged, or nothing is.
 */
#pragma once

#include "pattern/regex.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Where a write prepares its file. No tool sees it. */
#define STAGED_NAME ".rts-fs.tmp"

enum policy {
    POLICY_WORKSPACE, /* links that stay inside are followed; some names are denied */
    POLICY_DOCS,      /* no dot names, links, hard links, binary files or credentials */
};

struct root {
    enum policy policy;
    int fd;
    char *host_path;     /* a workspace's, resolved; never shown to a model */
    struct regex denied; /* a workspace's names */
};
#define ROOT_INIT ((struct root){ .fd = -1 })

MUST_CHECK int root_open_workspace(const char *path, const struct strv *denied, struct root *ret,
                                   struct rts_err *err);
MUST_CHECK int root_open_docs(const char *path, const struct strv *forbidden, struct root *ret,
                              struct rts_err *err);
void root_close(struct root *root);

bool root_denies(const struct root *root, struct span name);

/* Where a path leads. Starts as { 0 }. */
struct place {
    struct buf path; /* normal, and through no link */
    size_t missing;  /* how many of its last names do not exist */
    struct stat st;  /* if none is missing */
};

void place_free(struct place *place);

MUST_CHECK int root_resolve(const struct root *root, struct span path, struct place *ret,
                            struct rts_err *err);

/* Fails unless a regular file is there. */
MUST_CHECK int place_require_file(const struct place *place, struct rts_err *err);

/* openat() beneath `dir`, through no link, and never waiting. A descriptor or a negative errno. */
MUST_CHECK int open_beneath(int dir, const char *path, int flags);

/* Replaces `into` with the regular file at `path` beneath `dir`, a folder of `root`. */
MUST_CHECK int root_read(const struct root *root, int dir, const char *path, size_t max_bytes,
                         struct buf *into, struct rts_err *err);

/* The same as text to show: without a byte order mark, and screened as the policy says. */
MUST_CHECK int root_read_text(const struct root *root, int dir, const char *path, size_t max_bytes,
                              struct buf *into, struct rts_err *err);

bool is_binary(struct span content);
