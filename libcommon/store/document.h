/* What the documents of store.h share, and how the store on local files keeps them. */
#pragma once

#include "store/store.h"

/* Checks a text of the form {"version":version, KEY:VALUE}, where `shape` describes that key. */
MUST_CHECK int document_parse(struct buf *text, const struct json_bounds *bounds, int64_t version,
                              const struct field *shape, jv *ret, struct rts_err *err);

/* Each is a file beside the routing file, at this path. The caller frees it. */
char *document_path(const struct plan *plan, const struct store_document *document);
typeof(*files_ops.use_document) document_use_file;
