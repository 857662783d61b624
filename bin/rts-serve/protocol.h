/*
 * What the master and its children say to each other, as notes (front/link.h). The master passes a
 * caller's connection and request on as descriptors, and never looks inside them.
 *
 * A front serves one request. The master sends it one of these with the caller's connection:
 *   "line", "http"   Read a request. Over HTTP, the front first sends "head" {path, token}, which
 *                    has only a digest of the token, and gets "verdict" {status, body?}.
 *   "respond"        {streams, keepsAlive}: Turn the lines of a turn into an HTTP response. They
 *                    come on a socket, in a second note.
 * It ends with "done" {keepsAlive}, or with "turn" {channel, guest, turnId, streams, keepsAlive}
 * and a file. The first three are hashes. The file's first line is the caller, and its second is
 * what rts-turn would read on stdin.
 *
 * The admission process gets one note at a time, with such a file, and answers it:
 *   "check"          {isRepeat} gets "checked" {countedAt?, patienceMs} or "refused" {error}.
 *   "refuse"         {error, countedAt?, waitedMs} gets "refused", once the turn is given back and
 * audited.
 *
 * With a shared store, "checked" also has the turn's `place` {token, leads}, and that place's
 * socket.
 *
 * A runner serves one turn at a time. It sends "ready" {problem?} once its sandbox is started, and
 * gets "run" {countedAt?, hasWaited, waitedMs} with the file and then a note with the connection,
 * and one with any place. When it has answered the caller it sends "result" {outcome, usage?}. Once
 * the channel is free it either hangs up, or sends "free" and starts again.
 */
#pragma once

#include "front/link.h"
#include "proc/spawner.h"

/* The descriptors of `rts-serve --attached ROLE`, after its link or its SPAWNER_FD. */
enum { ROLE_CONFIG_FD = SPAWNER_FD + 1, ROLE_DATABASE_FD, ROLE_KEYS_FD, ROLE_MONITORS_FD };
/* Those of rts-serve-tls: sealed copies of the two files. */
enum { TLS_CERTIFICATE_FD = SPAWNER_FD + 1, TLS_KEY_FD };
