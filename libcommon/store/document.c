/* Reads and replaces a document's file. An operator may have edited it by hand. */
#include "store/document.h"

#include "base/file.h"
#include "proc/lock.h"

int document_parse(struct buf *text, const struct json_bounds *bounds, int64_t version,
                   const struct field *shape, jv *ret, struct rts_err *err)
{
    JV_AUTO found = jv_invalid();
    if (json_parse_file(text, bounds, &found, err) < 0)
        return -1;
    if (json_get_int(found, "version", 0) != version)
        return rts_fail(err, RTS_BAD_STATE, "it has no version, or is from a later rts");
    return field_check(json_peek(found, shape->name), shape, ret, err);
}

char *document_path(const struct plan *plan, const struct store_document *document)
{
    return xasprintf("%s.%s", plan->state_file, document->name);
}

static int read_document(const char *path, const struct store_document *document, jv *ret,
                         struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    int r = file_read(path, RTS_MAX_ROUTING_BYTES, NO_DEADLINE, &text);
    if (r < 0 && r != -ENOENT)
        return rts_fail_errno(err, r, RTS_BAD_STATE, "cannot read %s", path);
    if (document->decode(r < 0 ? NULL : &text, ret, err) < 0)
        return rts_blame(err, RTS_BAD_STATE, "repair %s, or remove it to %s", path,
                         document->if_removed);
    return 0;
}

static int change_document(const struct plan *plan, const char *path,
                           const struct store_document *document, store_change_fn *change,
                           void *context, jv *ret, struct rts_err *err)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int dir = dir_open_private(parent, "stateFile", err);
    AUTO_BUF text = { 0 };
    if (dir < 0)
        return -1;
    int r = lock_wait(dir, deadline_in(plan->turn_timeout_ms));
    if (r == 0 && (read_document(path, document, ret, err) < 0 || change(ret, context, err) < 0))
        return -1;
    r = r ?: document->encode(*ret, &text) ?: file_replace(dir, basename(path), buf_span(&text));
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot write %s", path) : 0;
}

int document_use_file(const struct plan *plan, const struct store_document *document,
                      store_change_fn *change, void *context, jv *ret, struct rts_err *err)
{
    AUTO_FREE char *path = document_path(plan, document);
    JV_AUTO value = jv_invalid();
    int r = change ? change_document(plan, path, document, change, context, &value, err)
                   : read_document(path, document, &value, err);
    if (r == 0 && ret)
        json_replace_take(ret, json_take(&value));
    return r;
}
