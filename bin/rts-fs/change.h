/* Changing a file in a root, whole or not at all. The caller holds the root's lock. */
#pragma once

#include "root.h"

/* For change_put: the mode that the file has, or for a new one what the umask leaves. */
#define USUAL_MODE (-1)

/* Puts a file at `place`, making the folders that are missing. */
MUST_CHECK int change_put(const struct root *root, const struct place *place, struct span content,
                          int mode, struct rts_err *err);

MUST_CHECK int change_remove(const struct root *root, const struct place *place,
                             struct rts_err *err);

/* Removes what a killed writer left beside `place`. */
void change_sweep(const struct root *root, const struct place *place);
