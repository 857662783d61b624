/* The limits that only rts-session enforces. Those on images and files are in pi/media.h. */
#pragma once

#include "base/bounds.h"

/* A line on stdin: 64 MiB of images in base64, and the rest of their turn. */
#define SESSION_MAX_LINE_BYTES MIB(96)
/* Requests that wait behind the running one. The bytes admit one line of the longest kind. */
#define SESSION_MAX_WAITING 16
#define SESSION_MAX_WAITING_BYTES MIB(128)
/* Output that the reader has not taken. Past this, events are dropped and no request starts. */
#define SESSION_MAX_BACKLOG_BYTES MIB(1)

/* A turn's text and its prompt block. */
#define SESSION_MAX_TEXT_CHARS 100000
#define SESSION_MAX_ERROR_CHARS 10000
/* Text events of one turn: more than its model calls can write. */
#define SESSION_MAX_STREAMED_BYTES MIB(8)

/* Compaction, in one turn. */
#define SESSION_MAX_COMPACTIONS 3
#define SESSION_MAX_COMPACTION_REPORTS 16
#define SESSION_MIN_COMPACTION_MS 1000

/* The worker's log. It is read no faster than this, so a flood stalls only the worker. */
#define SESSION_LOG_BYTES_PER_ROUND KIB(64)
#define SESSION_LOG_LINE_BYTES KIB(2)
#define SESSION_LOG_LINES_KEPT 200
#define SESSION_LOG_LINES_PER_WINDOW 500
#define SESSION_LOG_WINDOW_MS 60000

/* How often a living worker is looked at. A workspace that is slow to measure stretches it. */
#define SESSION_ROUND_MS 250
#define SESSION_ROUND_STRETCH 10
#define SESSION_LONGEST_ROUND_MS 2000
/* How often a request tries for its channel, and how long it leaves it free for a backup. */
#define SESSION_LOCK_RETRY_MS 25
/* For the broker to take a line, or to end a turn's calls. */
#define SESSION_BROKER_PATIENCE_MS 30000

/* Attachments leave one part in this many of the disk quota, or any guest could end the channel. */
#define SESSION_DISK_RESERVE_PARTS 4

#define SESSION_TMP_BYTES MIB(512)
