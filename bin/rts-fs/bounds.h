/* The limits that rts-fs alone enforces. */
#pragma once

#include "base/bounds.h"

/* Defaults of the options, with --root and with --docs. */
#define FS_OUTPUT_CHARS 50000
#define FS_TEXT_OUTPUT_BYTES KIB(32)
#define FS_READ_LINES 2000
#define FS_RESULTS 200
#define FS_FILES_SCANNED 20000
#define FS_MATCH_TIMEOUT_MS 10000
#define FS_CHECKPOINT_FILE_BYTES 1000000
#define FS_CHECKPOINT_TURNS 20
#define DOCS_READ_LINES 200
#define DOCS_MAX_READ_LINES 400
#define DOCS_SEARCH_RESULTS 50
#define DOCS_FILES_SCANNED 2000
#define DOCS_FILE_BYTES KIB(256)

/* Ranges of the options. The smallest page has room for a line's number and a character. */
#define FS_MIN_OUTPUT_CHARS 20
#define FS_MIN_OUTPUT_BYTES 64
#define FS_MAX_OPTION 1000000000
#define FS_MAX_QUOTA (1LL << 53)
#define DOCS_MAX_ROOTS 64

/* A request has room for the largest file, with two bytes in three escaped. */
#define FS_MAX_WRITE_REQUEST_BYTES MIB(32)
#define FS_MAX_FILE_BYTES 10000000
#define FS_MAX_PATH_BYTES 2048
#define FS_MAX_PATTERN_CHARS 2000
/* As many as the kernel follows. */
#define FS_MAX_LINKS 40
/* A quota's count and a backup go RTS_MAX_FOLDER_DEPTH deep, from further up. */
#define FS_MAX_NEW_FOLDER_DEPTH 48
#define FS_LOCK_TIMEOUT_MS 30000

/* Searching. */
#define FS_MAX_GREP_FILE_BYTES 2000000
#define FS_GREP_LINE_CHARS 2000
#define FS_BINARY_PROBE_BYTES KIB(8)
#define FS_SHOWN_LINE_BYTES 500
#define FS_SHOWN_BEFORE_MATCH_BYTES 100
/* Folders, links and the like that a walk passes, besides the files that it may visit. */
#define FS_MAX_OTHER_ENTRIES 100000
/* A larger folder is read again for each batch of names, so that memory does not grow with it. */
#define FS_LISTING_BATCH 8192

/* What a page keeps free for its closing notes. */
#define FS_NOTES_BYTES 256
/* A path in a message leaves room for the cause. */
#define FS_SHOWN_PATH_BYTES 120
#define FS_SHOWN_REQUEST_BYTES KIB(4)

/* A session's index is rewritten for every write. */
#define FS_MAX_INDEX_BYTES MIB(8)
