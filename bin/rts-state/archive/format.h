/* The backup format, which rts-state(5) describes: what its writer and its reader share. */
#pragma once

#include "../workspaces.h"

#include "base/digest.h"

#include <archive.h>
#include <sha2.h>

/*
 * Version 2 adds Pi's channels, and version 3 patterns in the routing. An archive has the lowest
 * version that can hold it, and every rts restores version 1.
 */
#define FORMAT_VERSION 3
#define FORMAT_PATTERNS_SINCE 3
#define FORMAT_MANIFEST "rts-backup.json"     /* the first entry */
#define FORMAT_CHECKSUM "rts-backup.checksum" /* the last */

/* What the path of every other entry starts with, and the version that brought it. */
extern const struct format_area {
    const char *prefix;
    int64_t since;
} format_areas[WORKSPACE_KINDS];

/*
 * Tar has no checksum of the content and need not notice a lost end, and libarchive does not check
 * gzip's. So we keep our own, of each entry's head and content.
 */
void checksum_head(SHA2_CTX *sum, mode_t type, const char *path, size_t size);
void checksum_content(SHA2_CTX *sum, struct span bytes);
/* Of all that has been added so far. */
struct digest checksum_value(const SHA2_CTX *sum);

struct compression {
    const char *suffix, *short_suffix;
    int (*write)(struct archive *archive);
    int (*read)(struct archive *archive);
};

/* Ends with { 0 }. */
extern const struct compression compressions[];
