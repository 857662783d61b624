/* HTML to plain text, by way of the confined program in readable/. */
#pragma once

#include "base/wait.h"
#include "net/url.h"

/* That program's exit statuses, beyond 0. Any other end is the page's doing. */
enum { READABLE_EXIT_UNCONFINED = 3 };

/* Replaces `page`, which is UTF-8, with its text. Links are made absolute against `url`. */
MUST_CHECK int readable_convert(const struct url *url, deadline_t deadline, struct buf *page,
                                struct rts_err *err);
