/* The bounds that only rts-exec enforces. */
#pragma once

#include "base/bounds.h"

/* Even at three bytes for each character, a command fits the kernel's 128 KiB for one argument. */
#define EXEC_MAX_COMMAND_CHARS 32000

#define EXEC_DEFAULT_TIMEOUT_MS 120000
#define EXEC_MAX_TIMEOUT_MS 600000

/* How much of each stream is kept. The maximum keeps a result small enough for a host to hold. */
#define EXEC_OUTPUT_CHARS 30000
#define EXEC_MAX_OUTPUT_CHARS MIB(4)
/* The smallest limit on a whole result. It has room for the keys, two cut markers and a note. */
#define EXEC_MIN_RESULT_BYTES KIB(1)

/* The default limits, which are enough to install packages and run a compiler. */
#define EXEC_MEMORY_MB 1024
#define EXEC_CPUS 2
#define EXEC_PIDS 256
#define EXEC_TMP_MB 256
/* A bundler opens every module of a package at once. */
#define EXEC_OPEN_FILES 4096
/* The least leaves init room to forward connections, and the most is the kernel's usual limit. */
#define EXEC_MIN_OPEN_FILES 256
#define EXEC_MAX_OPEN_FILES MIB(1)

/* Each connection takes two descriptors, within EXEC_MIN_OPEN_FILES. Further connections wait. */
#define EXEC_MAX_FORWARDED_CONNECTIONS 64
#define EXEC_FORWARD_BUFFER_BYTES KIB(64)

/* Under --allow-host a connection may be silent for an hour, as one to a model that thinks is. */
#define EXEC_PROXY_IDLE_MS 3600000
/* A command chooses which hosts are refused, so it could otherwise fill our stderr with them. */
#define EXEC_MAX_PROXY_REPORTS 20

/* The buffer for each stream that is copied to or from a command after "--": what a pipe holds. */
#define EXEC_COPY_BUFFER_BYTES KIB(64)
/* How often to look at the caller's terminal while we are leaving it to other programs. */
#define EXEC_TERMINAL_PAUSE_MS 50

/* The shortest and the longest pause between two measurements of the workspace. */
#define EXEC_QUOTA_PAUSE_MS 20
#define EXEC_MAX_QUOTA_PAUSE_MS 250
/*
 * Other programs write to the same disk. So we blame a command for lost free space only when the
 * loss is this much more than its quota.
 */
#define EXEC_QUOTA_MARGIN_BYTES MIB(1024)
