/* The limits that only rts-serve enforces. */
#pragma once

#include "base/bounds.h"

/* A caller that is silent, or slow to send or to read, must not hold anything for long. */
#define SERVE_IDLE_MS 60000
#define SERVE_HEAD_MS 10000
#define SERVE_BODY_MS 60000
#define SERVE_WRITE_MS 30000
#define SERVE_MAX_HEAD_BYTES KIB(16)
/* Anyone can open these. Past the limit, the oldest that has shown no token is closed. */
#define SERVE_MAX_IDLE_HTTP 1024
/* The same for TLS handshakes. */
#define SERVE_MAX_HANDSHAKES 256
#define SERVE_HANDSHAKE_MS 10000
#define SERVE_TLS_TICK_MS 500
/* A certificate with its chain takes a few KiB. */
#define SERVE_MAX_PEM_BYTES KIB(256)
/* Requests that are read at once, on the socket and over HTTP each. Each takes a process. */
#define SERVE_MAX_READING 64
/* How long a request that is slow to arrive keeps later ones from joining the queue before it. */
#define SERVE_ORDER_MS 250

/* The requests of all waiting turns. A small one is kept in memory, which saves a descriptor. */
#define SERVE_MAX_WAITING_BYTES MIB(1024)
#define SERVE_SMALL_REQUEST_BYTES KIB(64)
/* The first line of a request's file, with the channel and the speaker. */
#define SERVE_MAX_CALLER_BYTES KIB(16)
/* Without maxConcurrentTurns. A turn has up to eight processes, and many machines allow 32,768. */
#define SERVE_MAX_RUNNING 2500

/* Sandboxes that are kept for each guest's earliest turn, so a flood cannot take them all. */
#define SERVE_RESERVED_SPARES 2
/*
 * Divided by the number of processors, this is the pause between the starts of guests' further
 * turns. A turn takes about 20 ms of CPU time, so a flood leaves most of the machine to others.
 */
#define SERVE_PACE_MS 50
#define SERVE_SPARE_FRONTS 4
/* A runner that has not come back after this long is replaced. Any sooner would slow its turn. */
#define SERVE_REFILL_MS 20
/*
 * The pause before a child that has died is replaced, and before a failed sandbox is tried again.
 */
#define SERVE_RESTART_MS 100
#define SERVE_RETRY_MS 5000
/* Every turn waits for the admission process, so it is replaced if one answer takes this long. */
#define SERVE_ADMISSION_MS (3L * SERVE_RETRY_MS)
/* With no event for this long, the master does what can wait. */
#define SERVE_QUIET_MS 10
/* How often a shared store is asked how it is. */
#define SERVE_HEALTH_MS 1000
/* One runner in this many looks for what killed turns have left behind. */
#define SERVE_SWEEP_EVERY 16
/* Deadlines are checked this often. */
#define SERVE_TICK_MS 100
