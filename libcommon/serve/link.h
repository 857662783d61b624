/*
 * The link between the two halves, a SOCK_SEQPACKET pair. The serving half sends notes in JSON:
 *
 * - {"route"} with a socket is a call. The rebuilt request follows on that socket, and the answer
 *   comes back on it as three digits of status and a body. Closing it cancels the call.
 * - {"route", "status", "rule", "detail"?} tells of a request that was refused.
 *
 * In a mode that asks first, a call's note also has "bytes" and "headers", and is sent before the
 * guest's body is read. LINK_GO_AHEAD or a status answers it. In any mode, LINK_FRAMES in place of
 * the status is followed by frames: see frames.h.
 */
#pragma once

#include "json/json.h"

#define LINK_STATUS_DIGITS 3
#define LINK_GO_AHEAD "100"
#define LINK_FRAMES "101"

/* `fd` is -1 for a refusal, which is dropped, not waited for, if the monitor is behind. */
MUST_CHECK int link_send(int link, jv note, int fd);

/* -EPIPE once the serving half is gone, and -EBADMSG if it sends anything but a note. */
MUST_CHECK int link_receive(int link, jv *ret_note, int *ret_fd);

/* The same from the serving half, whose end is a failure: 1 for a note, 0 for none yet, or -1. */
MUST_CHECK int link_take(int link, jv *ret_note, int *ret_fd, struct rts_err *err);
