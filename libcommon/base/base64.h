/* Base64 as in RFC 4648: the standard alphabet, padded, on one line. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, struct span bytes);
