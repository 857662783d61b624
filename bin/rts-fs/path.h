/* Paths as text. A normal one is names joined by "/", with no "." or ".."; the root's is empty. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Takes the text before the first of `separators` off the front of `path`. */
struct span path_next(struct span *path, const char *separators);

void path_push(struct buf *path, struct span name);
/* False if there is no name to remove. */
bool path_pop(struct buf *path);

/* The number of names in a normal path. */
size_t path_depth(struct span path);

/* Makes a model's path normal. With `no_dots`, no name may start with a dot, ".." included. */
MUST_CHECK int path_normalize(struct span given, bool no_dots, struct buf *ret,
                              struct rts_err *err);
