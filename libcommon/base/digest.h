/* SHA-256, for names and comparisons. */
#pragma once

#include "base/buf.h"

struct digest {
    char hex[65];
};

struct digest digest_of(struct span bytes);
