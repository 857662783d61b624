/* A second barrier for read-only roots: text that looks as if it held a secret. */
#pragma once

#include "base/buf.h"

/* Also true if that cannot be decided. */
bool credential_is_in(struct span text);
