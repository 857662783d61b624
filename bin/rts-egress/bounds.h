/*
 * The limits that only rts-egress enforces. The config sets the limits on connections and idle
 * time.
 */
#pragma once

#include "base/bounds.h"

/* The size of a request's target and of its headers' names and values. Most servers take less. */
#define EGRESS_MAX_HEAD_BYTES KIB(32)
#define EGRESS_MAX_HEADERS 128L
#define EGRESS_MAX_METHOD_BYTES 16
/*
 * The size of a head as it was sent, with its white space, or of the bytes between or after chunks.
 */
#define EGRESS_MAX_FRAMING_BYTES KIB(64)
/* The time for a whole head to arrive, so that a slow or silent client cannot hold a connection. */
#define EGRESS_HEAD_TIMEOUT_MS 30000
/*
 * The size of a response's head, with interim responses and trailers. Before version 8.3, libcurl
 * has no limit of its own.
 */
#define EGRESS_MAX_RESPONSE_HEAD_BYTES KIB(64)
/* How much we read, or hold for a client, at a time. It also limits a parser's message. */
#define EGRESS_PIECE_BYTES KIB(64)

/* A refused client that is still sending gets this long to notice the answer. */
#define EGRESS_LINGER_MS 1000
/* A connection past the limit waits this long for another to end. */
#define EGRESS_QUEUE_MS 1000

/* How many layers of percent-encoding we remove from a path. A path with more is refused. */
#define EGRESS_MAX_PATH_LAYERS 4

/*
 * A secret can hold named values, as a cookie does. We do not search responses for a value shorter
 * than this, since one such as "theme=dark" turns up in honest responses.
 */
#define EGRESS_MIN_NAMED_SECRET_BYTES 16

/*
 * We hold back this much of a response that is searched for secrets, until more arrives or the
 * upstream has been quiet for longer than a round trip.
 */
#define EGRESS_MIN_HELD_BYTES KIB(1)
#define EGRESS_QUIET_MS 500

/*
 * In each window, this many refused requests get a line each in the audit log. The rest share one.
 */
#define EGRESS_MAX_AUDITED_REFUSALS 256
#define EGRESS_FLOOD_WINDOW_MS 60000

/* How much of a refused host rts-exec is told. No name in the DNS is this long. */
#define EGRESS_REPORTED_HOST_BYTES 256
