/* The bounds that only rts-mcp enforces. */
#pragma once

#include "base/bounds.h"

/* One message from the client: the largest write that rts-fs takes, and its envelope. */
#define SERVER_MAX_LINE_BYTES (MIB(32) + KIB(64))
/* What a program prints. rts-fs --check repeats a write's arguments. */
#define SERVER_MAX_RESULT_BYTES MIB(64)
#define SERVER_MAX_LOG_BYTES KIB(8)
/* While the client has this much unread, we read nothing more from it and start no program. */
#define SERVER_MAX_BACKLOG_BYTES MIB(16)
/* A request's id, which is kept for as long as its call. */
#define SERVER_MAX_ID_BYTES KIB(1)

/* Calls whose program is running. Each shell command has a sandbox of its own. */
#define SERVER_MAX_RUNNING 8
/* All unfinished calls, which includes those that wait for their turn or for a person. */
#define SERVER_MAX_CALLS 64
#define SERVER_MAX_HELD_BYTES MIB(64)

/* Letters and digits that name a question: over 128 random bits. */
#define SERVER_TOKEN_CHARS 22
/* How long a question waits for its answer. The person who must approve may be away. */
#define SERVER_APPROVAL_MS (60L * 60 * 1000)
/* How much of one argument of a file tool a person is shown. A command is always shown whole. */
#define SERVER_SHOWN_VALUE_BYTES KIB(4)

/* For --help and --describe. */
#define SERVER_DESCRIBE_MS 30000
/* How long calls may go on after stdin has ended, for requests that were piped in. */
#define SERVER_LINGER_MS 3000
