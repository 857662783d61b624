/* The bounds that only rts-pi-broker enforces. Those on the worker's wire are the original's. */
#pragma once

#include "front/bounds.h"

/* A request holds 64 MiB of images in base64, and a result 50 MiB of files. */
#define PI_MAX_BODY_BYTES MIB(96)
#define PI_MAX_RESULT_BYTES MIB(72)
#define PI_MAX_HANDSHAKE_BYTES KIB(16)
#define PI_MAX_NOTICE_BYTES KIB(64)
#define PI_MAX_ANSWER_BYTES MIB(50)
/* The bodies of all calls in flight. A call that does not fit waits, unread. */
#define PI_MAX_BODIES_BYTES MIB(128)

/* Calls that bear a credential or run a tool. */
#define PI_MAX_CALLS_IN_FLIGHT 4
/* Room for one for each connection, and for those that are still being cancelled. */
#define PI_MAX_PENDING_CALLS (3 * RTS_MAX_BROKER_CONNECTIONS)
/*
 * Upstream processes. There are more than the routes allow calls at once, and each MCP server with
 * a command has its own.
 */
#define PI_MAX_PROCESSES (24 + RTS_MAX_SERVER_COMMANDS)
/* Lines that rts-session has yet to read. Beyond this, the upstream processes wait. */
#define PI_MAX_BACKLOG_BYTES MIB(1)

#define PI_STARTUP_MS 90000
#define PI_STARTUP_CALLS 32L
/* After a deadline, for the calls in flight to fail as late before they are cancelled. */
#define PI_EXPIRY_GRACE_MS 1000
/* After a turn, for a request that rts-session has answered to get that answer. */
#define PI_ANSWER_GRACE_MS 3000

/* A Messages request. */
#define PI_USUAL_OUTPUT_TOKENS 16384
/* An image is reserved at this, not by its bytes: the API scales it to under 5,000 tokens. */
#define PI_IMAGE_TOKENS 8192

/* A header that passes between the worker and the API. */
#define PI_MAX_HEADER_VALUE_BYTES 256
#define PI_MAX_ANSWER_HEADERS 48
/* One event of a stream, which reaches the worker whole or not at all. */
#define PI_MAX_EVENT_BYTES MIB(8)
/* How long a cancelled call has to settle its bill and end its MCP sessions. */
#define PI_WIND_DOWN_MS 6000
/* After its last event a stream gets this long to end, so that its connection can be kept. */
#define PI_STREAM_END_MS 1000
/* An unfinished token could be the start of the key. Once it is this long, its delta waits. */
#define PI_SUSPECT_TEXT_BYTES 8

/* A tool's response. */
#define PI_MAX_TOOL_TEXT_CHARS 1000000
#define PI_MAX_TOOL_ERROR_CHARS 10000
