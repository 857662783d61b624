/*
 * Reading a workspace's files. Distrusts all of them, ours included: pi-roundtable-sandbox mounted
 * this directory writable, so a guest may have left anything here under any name.
 */
#include "store/state_file.h"

#include "base/file.h"
#include "base/text.h"
#include "base/zone.h"

#include <stdio.h>

#define OBJECT_OF(keys) (&(const struct field){ .type = F_OBJECT, .open = true, .fields = (keys) })

static const struct field note_keys[] = {
    { "scope", F_TEXT, .required = true },
    { "key", F_TEXT, .required = true },
    { "text", F_TEXT, .required = true },
    { 0 },
};

static const struct field entry_keys[] = {
    { "role", F_STRING, .required = true, .choices = STR_LIST("user", "assistant") },
    { "content", F_TEXT, .required = true },
    { 0 },
};

static const struct field older_keys[] = {
    { "precedes", F_STRING, .required = true },
    { "entries", F_ARRAY, .required = true, .max = 2 * RTS_MAX_EXCHANGES,
      .item = OBJECT_OF(entry_keys) },
    { 0 },
};

static const struct field reply_keys[] = {
    { "turnId", F_STRING, .required = true },
    { "digest", F_STRING, .required = true },
    { "reply", F_OBJECT, .required = true },
    { 0 },
};

/* The journal holds any of the parts, each under its key. */
static const struct field parts[] = {
    [STORE_NOTES] = { "notes", F_ARRAY, .max = RTS_MAX_NOTES, .item = OBJECT_OF(note_keys) },
    [STORE_HISTORY] = { "history", F_ARRAY, .max = 2 * RTS_RECENT_EXCHANGES,
                        .item = OBJECT_OF(entry_keys) },
    [STORE_REPLIES] = { "replies", F_ARRAY, .item = OBJECT_OF(reply_keys) },
    [STORE_SIZES] = { "sizes", F_ARRAY },
    [STATE_OLDER_HISTORY] = { "older", F_ARRAY, .max = 1, .item = OBJECT_OF(older_keys) },
    [STATE_FILES] = { 0 },
};

const struct state_file state_parts[STATE_FILES] = {
    [STORE_NOTES] = { "memory.json", "notes", false, RTS_MAX_STATE_FILE_BYTES,
                      &parts[STORE_NOTES] },
    [STORE_HISTORY] = { "history.json", "history", false, RTS_MAX_STATE_FILE_BYTES,
                        &parts[STORE_HISTORY] },
    [STORE_REPLIES] = { "rts-replies.json", "replies", true, RTS_MAX_STATE_FILE_BYTES,
                        OBJECT_OF(parts) },
    [STORE_SIZES] = { "rts-sizes.json", "sizes", true, KIB(4), OBJECT_OF(parts) },
    [STATE_OLDER_HISTORY] = { "rts-history.json", "older", true, RTS_MAX_STATE_FILE_BYTES,
                              OBJECT_OF(parts) },
};

const struct state_file state_journal = {
    "rts-journal.json", NULL, true, (STATE_FILES + 1) * RTS_MAX_STATE_FILE_BYTES, OBJECT_OF(parts),
};

#define ASIDE_MARK ".damaged-"

char *state_aside_name(const char *name)
{
    char random[5];
    random_text(random, sizeof random - 1, ALPHABET_HEX);
    AUTO_FREE char *now = zone_format("UTC", time(NULL), "%Y%m%dT%H%M%SZ");
    return xasprintf("%s" ASIDE_MARK "%s-%s", name, now, random);
}

int state_file_set_aside(const struct channel_dir *home, const char *name, const char *why,
                         struct rts_err *err)
{
    AUTO_FREE char *aside = state_aside_name(name);
    if (renameat(home->dir, name, home->dir, aside) < 0)
        return rts_fail_errno(err, -errno, RTS_BAD_STATE, "cannot set aside the damaged %s/%s",
                              home->path, name);
    rts_warn(err, "%s/%s was damaged (%s) and is set aside as %s", home->path, name, why, aside);
    return 0;
}

/* The file whose name `name` starts with, or NULL. */
static const struct state_file *file_by_prefix(const char *name)
{
    for (size_t i = 0; i < STATE_FILES; i++)
        if (str_after(name, state_parts[i].name))
            return &state_parts[i];
    return str_after(name, state_journal.name) ? &state_journal : NULL;
}

enum state_role state_role_of(const char *name)
{
    if (str_eq(name, CHANNEL_KEY_FILE))
        return STATE_ROLE_KEY;
    if (str_eq(name, TRANSCRIPT_FOLDER))
        return STATE_ROLE_TRANSCRIPT;
    const struct state_file *file = file_by_prefix(name);
    const char *suffix = file ? str_after(name, file->name) : NULL;
    if (str_eq(suffix, ""))
        return STATE_ROLE_STATE;
    if (str_eq(suffix, ".tmp"))
        return STATE_ROLE_STAGED;
    return str_after(suffix, ASIDE_MARK) ? STATE_ROLE_SET_ASIDE : STATE_ROLE_OTHER;
}

/* The value stays as it was found, so that keys which we do not know survive a rewrite. */
int state_file_decode(const struct state_file *file, struct buf *text, jv *ret,
                      struct rts_err *damage)
{
    /* What was within the bounds as a part must still be within them inside the journal. */
    bool wraps = !file->key;
    struct json_bounds bounds = {
        .max_values = (size_t)RTS_MAX_JSON_VALUES * (wraps ? STATE_FILES + 1 : 1),
        .max_depth = RTS_MAX_JSON_DEPTH + wraps,
        .repair_utf8 = true,
    };
    if (json_parse_file(text, &bounds, ret, damage) < 0)
        return -1;
    int64_t version = file->versioned ? json_get_int(*ret, "version", 0) : STATE_FORMAT_VERSION;
    if (version > STATE_FORMAT_VERSION)
        return rts_fail(damage, RTS_BAD_STATE, "was written by a later rts; upgrade this one");
    if (version < 1)
        return rts_fail(damage, RTS_BAD_REQUEST, "it has no version");
    JV_AUTO checked = jv_invalid();
    return field_check(*ret, file->shape, &checked, damage);
}

void state_file_encode(const struct state_file *file, struct span array, struct buf *out)
{
    if (file->versioned)
        buf_printf(out, "{\"version\":%d,\"%s\":", STATE_FORMAT_VERSION, file->key);
    buf_add(out, array);
    if (file->versioned)
        buf_add_char(out, '}');
}

/* A journal may still be blank, wholly or in part; see journal.c. This cuts its padding off. */
static bool is_committed(struct buf *journal)
{
    size_t end = journal->len;
    if (end % STATE_BLANK_UNIT_BYTES != 0)
        return true;
    if (end == 0 || strlen(journal->data) < end)
        return false;
    /* libjq would take longer over the padding than over the rest. */
    const char *last = memrchr(journal->data, '}', end);
    if (last && !last[1 + strspn(last + 1, " ")])
        buf_resize(journal, (size_t)(last + 1 - journal->data));
    return true;
}

/* `fault` is `system` if the file cannot be read, bad_state if it is too new, and else damage. */
static int load(int dir, const struct state_file *file, jv *ret, struct rts_err *fault)
{
    AUTO_BUF text = { 0 };
    JV_AUTO value = jv_invalid();
    int r = dir < 0 ? -ENOENT : file_read_regular(dir, file->name, file->max_bytes, &text);
    if (r == -ENOENT)
        return 0;
    if (r == -EMEDIUMTYPE)
        return rts_fail(fault, RTS_BAD_REQUEST, "it is not a regular file");
    if (r == -EFBIG)
        return rts_fail(fault, RTS_TOO_LARGE, "it is larger than %zu bytes", file->max_bytes);
    if (r < 0)
        return rts_fail(fault, RTS_SYSTEM, "%s", strerror(-r));
    if (file == &state_journal && !is_committed(&text))
        return 0;
    if (state_file_decode(file, &text, &value, fault) < 0)
        return -1;
    json_replace_take(ret, json_take(&value));
    return 0;
}

int state_file_read(const struct channel_dir *home, const struct state_file *file, jv *ret,
                    struct rts_err *err)
{
    struct rts_err fault = { 0 };
    if (load(home->dir, file, ret, &fault) == 0)
        return 0;
    if (fault.code == RTS_SYSTEM)
        return rts_fail(err, RTS_SYSTEM, "cannot read %s/%s: %s", home->path, file->name,
                        fault.message);
    if (fault.code == RTS_BAD_STATE)
        return rts_fail(err, RTS_BAD_STATE, "%s/%s %s", home->path, file->name, fault.message);
    if (home->locked)
        return state_file_set_aside(home, file->name, fault.message, err);
    rts_warn(err, "%s/%s is damaged (%s)", home->path, file->name, fault.message);
    return 0;
}

int state_file_verify(int dir, const char *name, struct rts_err *err)
{
    JV_AUTO value = jv_invalid();
    if (state_role_of(name) != STATE_ROLE_STATE ||
        load(dir, file_by_prefix(name), &value, err) == 0)
        return 0;
    if (err->code == RTS_BAD_STATE)
        return -1;
    return rts_blame(err, RTS_BAD_STATE, err->code == RTS_SYSTEM ? "cannot be read" : "is damaged");
}
