/* The web's character sets. A charset here is iconv's name for one. */
#pragma once

#include "base/buf.h"

/* The charset that a label in lower case means to a browser, or NULL. */
const char *charset_find(struct span label);

/* The charset of a byte order mark, which is taken off `bytes`, or NULL. */
const char *charset_take_mark(struct span *bytes);

/* Appends valid UTF-8, with U+FFFD for bad bytes. Fails if this system lacks the converter. */
MUST_CHECK int charset_convert(const char *charset, struct span bytes, struct buf *out);
