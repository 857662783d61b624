/* What a body is, and its text. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum media { MEDIA_BYTES, MEDIA_TEXT, MEDIA_XML, MEDIA_HTML };

/* By Content-Type (may be empty), and by the body where that says nothing useful. */
enum media media_of(struct span content_type, struct span body);

/*
 * Replaces `body` with valid UTF-8. The charset is the first known one of: the byte order mark,
 * Content-Type's, the document's own declaration, UTF-8.
 */
MUST_CHECK int media_to_utf8(enum media media, struct span content_type, struct buf *body,
                             struct rts_err *err);
