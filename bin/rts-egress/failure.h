/* What a client is told when its request goes no further. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

int failure_status(const struct rts_err *err);
const char *failure_reason(const struct rts_err *err);

/* Whether the message is for the operator alone: it may name a file, a variable or a command. */
bool failure_is_private(const struct rts_err *err);

/* Appends a whole response, which closes the connection. */
void failure_explain(const struct rts_err *err, struct buf *out);
