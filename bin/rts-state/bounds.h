/* The limits that only rts-state enforces. */
#pragma once

#include "base/bounds.h"

/* The number in --for and --older-than. That many weeks still end in a year of four digits. */
#define STATE_MAX_TIME_UNITS 100000

/* Paths that one result lists. */
#define STATE_MAX_LISTED 100

/* What restore unpacks. An entry costs a block, so the same bound limits their number. */
#define ARCHIVE_DEFAULT_MAX_MB 4096
#define ARCHIVE_LARGEST_MAX_MB (1L << 30)
#define ARCHIVE_ENTRY_COST_BYTES KIB(4)
/* The routing file, the blocks, the counters at some 160 bytes each, and a few keys. */
#define ARCHIVE_MAX_COUNTERS 100000
#define ARCHIVE_MAX_MANIFEST_BYTES (4 * RTS_MAX_ROUTING_BYTES + KIB(1))
#define ARCHIVE_CHUNK_BYTES KIB(64)
/* Output that may wait in memory, so that a slow reader does not keep a channel locked. */
#define ARCHIVE_MAX_PENDING_BYTES MIB(16)
/* Busy channels that are waited for at once. Each takes a process and three descriptors. */
#define ARCHIVE_MAX_LOCK_WAITERS 40
/* How long a channel that has become free is kept locked while we finish with another. */
#define ARCHIVE_LOCK_HANDOVER_MS 2000
/* Restored workspaces that share one sync. Each holds a descriptor and its lock until then. */
#define ARCHIVE_MAX_UNSYNCED 64
#define ARCHIVE_PROGRESS_INTERVAL_MS 100

/* A Pi session's first line names its id, time and directory. */
#define PI_MAX_SESSION_HEADER_BYTES KIB(16)
/* Reads overlap by the longest speaker's id with every character escaped. This is far longer. */
#define PI_SEARCH_CHUNK_BYTES KIB(64)
