/* The store on PostgreSQL: one channel's state, read in one call and committed in another. */
#include "postgres/rows.h"

#include "base/file.h"
#include "base/lease.h"
#include "plan/offer.h"
#include "store/state_file.h"
#include "store/transcript.h"
#include "store/tree.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

/*
 * A commit whose answer was lost is sent again for this long, so that a short outage costs no
 * reply.
 */
enum { COMMIT_PATIENCE_MS = 3000, COMMIT_PAUSE_MS = 200 };

struct channel {
    const struct plan *plan;
    struct digest name;
    struct cells rows; /* as they were when it was opened */
    struct lease scratch;
    char *copy;
    struct changes changes;
};

static struct channel *begin(const struct plan *plan, const char *name, const char *key,
                             struct store *store)
{
    struct channel *channel = xcalloc(1, sizeof *channel);
    channel->plan = plan;
    snprintf(channel->name.hex, sizeof channel->name.hex, "%s", name);
    *store = (struct store){ &postgres_ops, channel, key, .place = store->place };
    return channel;
}

static void close_channel(struct store *store)
{
    struct channel *channel = store->state;
    store_leave(&store->place);
    if (channel->scratch.path)
        IGNORE(dir_remove_tree(AT_FDCWD, channel->scratch.path));
    lease_release(&channel->scratch);
    cells_free(&channel->rows);
    changes_free(&channel->changes);
    free(channel->copy);
    free(channel);
}

/*
 * The copy has the workspace's own name, in a directory that a later sweep removes if we are
 * killed.
 */
static int place_copy(struct store *store, struct rts_err *err)
{
    struct channel *channel = store->state;
    const char *path = channel->plan->workspace_root;
    AUTO_CLOSE int root = dir_open_private(path, "workspaceRoot", err);
    if (root < 0)
        return -1;
    lease_sweep(path, TRANSIT_PREFIX, RTS_SWEEP_ENTRIES, dir_remove_tree);
    int r = lease_create(path, TRANSIT_PREFIX, &channel->scratch);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot make a directory in %s", path);
    store->copy = channel->copy = xasprintf("%s/%s", channel->scratch.path, channel->name.hex);
    return 0;
}

static int view(const struct plan *plan, const char *key, struct store *ret, struct rts_err *err)
{
    struct channel *channel = begin(plan, channel_dir_name(key).hex, key, ret);
    return rows_read(plan, channel->name.hex, AREAS_STATE, FORM_CONTENT, &ret->place.claim,
                     &channel->rows, err);
}

static int hold(const struct plan *plan, const char *key, deadline_t deadline, struct store *ret,
                struct rts_err *err)
{
    if (postgres_take(plan, channel_dir_name(key).hex, deadline, &ret->place, err) < 0 ||
        view(plan, key, ret, err) < 0)
        return -1;
    return plan->files.enabled || plan->shell.enabled ? place_copy(ret, err) : 0;
}

static bool find_row(const struct channel *channel, const char *path, struct row *ret)
{
    for (struct cells rows = channel->rows; rows_next(&rows, ret);)
        if (str_eq(ret->path, path))
            return true;
    return false;
}

static int read_file(struct channel *channel, const struct state_file *file, jv *ret,
                     struct rts_err *err)
{
    struct row row;
    struct rts_err fault = { 0 };
    AUTO_BUF text = { 0 };
    JV_AUTO decoded = jv_invalid();
    if (find_row(channel, file->name, &row)) {
        buf_add(&text, row.content);
        if (!S_ISREG(row.mode) || text.len > file->max_bytes)
            error_record(&fault, RTS_BAD_REQUEST, "it is not a regular file of at most %zu bytes",
                         file->max_bytes);
        else
            IGNORE(state_file_decode(file, &text, &decoded, &fault));
    }
    if (fault.code == RTS_BAD_STATE)
        return rts_fail(err, RTS_BAD_STATE, "the channel's %s %s", file->name, fault.message);
    if (fault.code) {
        AUTO_FREE char *aside = state_aside_name(file->name);
        rts_warn(err, "the channel's %s is damaged (%s), and is set aside by its next commit",
                 file->name, fault.message);
        changes_add(&channel->changes, (struct row){ file->name });
        row.path = aside;
        changes_add(&channel->changes, row);
    }
    json_replace_take(ret, state_file_array(file, fault.code ? jv_invalid() : decoded));
    return 0;
}

static int read_part(const struct store *store, enum store_part part, jv *ret, struct rts_err *err)
{
    JV_AUTO older = jv_invalid();
    if (read_file(store->state, &state_parts[part], ret, err) < 0 ||
        (part == STORE_HISTORY &&
         read_file(store->state, &state_parts[STATE_OLDER_HISTORY], &older, err) < 0))
        return -1;
    state_join_history(older, ret);
    return 0;
}

/* A place has been written for this turn already, which shows that the database takes writes. */
static int check_room(const struct store *store, size_t bytes, struct rts_err *err)
{
    (void)store, (void)bytes, (void)err;
    return 0;
}

/* Sending it twice is safe, since the first commit removes the place that the second would need. */
static int send_commit(const struct store *store, struct rts_err *err)
{
    const struct channel *channel = store->state;
    JV_AUTO list = json_len(channel->changes.list) > 0 ? json_dumped(channel->changes.list)
                                                       : json_from_str("[]");
    struct database_call call = { "commit",
                                  { span_of(store->place.claim.token), span_of(channel->name.hex),
                                    json_text(list), buf_span(&channel->changes.contents) } };
    AUTO_CELLS result = { 0 };
    cancel_hold();
    int r = database_call(channel->plan, &call, &result, err), attempts = 1;
    for (deadline_t deadline = deadline_in(COMMIT_PATIENCE_MS);
         r < 0 && err->retryable && deadline_left_ms(deadline) > 0; attempts++) {
        IGNORE(wait_until(deadline_in(COMMIT_PAUSE_MS)));
        r = database_call(channel->plan, &call, &result, err);
    }
    cancel_release();
    if (r == 0 && cells_take_bool(&result)) {
        send(store->place.socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        return 0;
    }
    if (r == 0)
        IGNORE(postgres_confirm(&(struct store_claim){ 0 }, 0, 0, err));
    return rts_context(
        err, r == 0 && attempts == 1
                 ? "nothing was saved"
                 : "it is not known whether this was saved, which repeating a turnId will show");
}

static void put_file(struct channel *channel, const char *path, struct span content)
{
    changes_add(&channel->changes,
                (struct row){ path, S_IFREG | 0600, time(NULL), .content = content });
}

/* The guests' folder is in the copy only if the turn has used it. */
static int find_changes_in_folder(const struct store *store, struct rts_err *err)
{
    struct channel *channel = store->state;
    struct store_claim claim = store->place.claim;
    AUTO_CELLS digests = { 0 };
    AUTO_CLOSE int copy =
        store->copy ? tree_open_folder(channel->scratch.fd, channel->name.hex) : -1;
    if (copy < 0)
        return 0;
    return rows_read(channel->plan, channel->name.hex, AREAS_FOLDER, FORM_DIGESTS, &claim, &digests,
                     err)
               ?: changes_find(&channel->changes, digests, FORM_DIGESTS, copy,
                               channel->plan->files.max_bytes, err);
}

static void add_to_transcript(struct channel *channel, jv turn)
{
    AUTO_BUF line = { 0 };
    transcript_line(turn, &line);
    AUTO_FREE char *path = transcript_path(turn);
    changes_add(&channel->changes,
                (struct row){ path, S_IFREG | 0600, time(NULL), .content = buf_span(&line),
                              .keep_days = channel->plan->transcript_days });
}

static int commit(const struct store *store, const jv parts[STORE_PARTS], struct rts_err *err)
{
    struct channel *channel = store->state;
    struct row row;
    CLEANUP(state_files_free) jv files[STATE_FILES];
    state_split_parts(parts, find_row(channel, state_parts[STATE_OLDER_HISTORY].name, &row),
                      &files);
    for (size_t i = 0; i < STATE_FILES; i++) {
        if (json_kind(files[i]) != JSON_ARRAY)
            continue;
        AUTO_BUF text = { 0 };
        JV_AUTO array = json_dumped(files[i]);
        state_file_encode(&state_parts[i], json_text(array), &text);
        put_file(channel, state_parts[i].name, buf_span(&text));
    }
    JV_AUTO key = channel_key_encode(store->channel);
    if (!find_row(channel, CHANNEL_KEY_FILE, &row) || !span_eq(row.content, json_text(key)))
        put_file(channel, CHANNEL_KEY_FILE, json_text(key));
    if (find_changes_in_folder(store, err) < 0)
        return -1;
    if (jv_is_valid(store->transcribed))
        add_to_transcript(channel, store->transcribed);
    return send_commit(store, err);
}

/*
 * The copy gets its name only once it is whole, or a commit would take what is missing as deleted.
 */
static int lay_out(struct cells rows, const char *copy, struct rts_err *err)
{
    AUTO_FREE char *partial = xasprintf("%s.partial", copy);
    IGNORE(dir_remove_tree(AT_FDCWD, partial));
    AUTO_CLOSE int dir =
        mkdir(partial, 0700) < 0 ? -1 : open(partial, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir >= 0 && rows_lay_out(rows, dir, err) < 0)
        return -1;
    return dir < 0 || rename(partial, copy) < 0
               ? rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot make %s", copy)
               : 0;
}

static int lay_out_folder(const struct plan *plan, const char *key, const char *copy,
                          struct rts_err *err)
{
    AUTO_CELLS rows = { 0 };
    if (access(copy, F_OK) == 0)
        return 0;
    return rows_read(plan, channel_dir_name(key).hex, AREAS_FOLDER, FORM_CONTENT,
                     &(struct store_claim){ 0 }, &rows, err)
               ?: lay_out(rows, copy, err);
}

static int open_copy(const struct plan *plan, const char *name, deadline_t deadline, bool is_whole,
                     struct store *ret, struct rts_err *err)
{
    struct channel *channel = begin(plan, name, NULL, ret);
    if ((deadline && postgres_take(plan, name, deadline, &ret->place, err) < 0) ||
        rows_read(plan, name, AREAS_ALL, is_whole ? FORM_CONTENT : FORM_OUTLINE, &ret->place.claim,
                  &channel->rows, err) < 0 ||
        place_copy(ret, err) < 0)
        return -1;
    return cells_have_more(&channel->rows) ? lay_out(channel->rows, channel->copy, err) : 0;
}

static int save_copy(const struct store *store, int dir, struct rts_err *err)
{
    struct channel *channel = store->state;
    if (changes_find(&channel->changes, channel->rows, FORM_CONTENT, dir, 0, err) < 0)
        return -1;
    return json_len(channel->changes.list) > 0 ? send_commit(store, err) : 0;
}

static int list(const struct plan *plan, jv *ret, struct rts_err *err)
{
    AUTO_CELLS rows = { 0 };
    if (database_call(plan, &(struct database_call){ "channels", .may_be_large = true }, &rows,
                      err) < 0)
        return -1;
    json_replace_take(ret, jv_object());
    while (cells_have_more(&rows)) {
        const char *name = cells_take(&rows).data;
        JV_AUTO key = channel_key_decode(cells_take(&rows), name);
        if (channel_dir_is_name(name))
            json_set(ret, name, json_str(key) ? key : jv_null());
    }
    return 0;
}

static char *describe_days(const struct plan *plan)
{
    return plan->transcript_days ? xasprintf("%" PRId64, plan->transcript_days) : xstrdup("");
}

static int transcribe(const struct plan *plan, const char *key, jv turn, struct rts_err *err)
{
    AUTO_BUF line = { 0 };
    transcript_line(turn, &line);
    AUTO_FREE char *path = transcript_path(turn);
    AUTO_FREE char *days = describe_days(plan);
    JV_AUTO key_file = channel_key_encode(key);
    struct digest name = channel_dir_name(key);
    return database_do(plan,
                       &(struct database_call){ "transcribe",
                                                { span_of(name.hex), span_of(path), buf_span(&line),
                                                  json_text(key_file), span_of(days) } },
                       err);
}

/* For a turn the database does this by itself, as part of the turn's other calls. */
static void expire_transcripts(const struct plan *plan, struct rts_err *err)
{
    (void)err;
    struct rts_err reported_by_the_next_call = { 0 };
    AUTO_FREE char *days = describe_days(plan);
    if (!plan->request.caller.channel)
        IGNORE(database_do(plan, &(struct database_call){ "tidy", { span_of(days) } },
                           &reported_by_the_next_call));
}

const struct store_ops postgres_ops = {
    .hold = hold,
    .view = view,
    .close = close_channel,
    .read = read_part,
    .check_room = check_room,
    .commit = commit,
    .read_routing = postgres_read_routing,
    .set_routing = postgres_set_routing,
    .inspect_routing = postgres_inspect_routing,
    .add_routing = postgres_add_routing,
    .charge = postgres_charge,
    .list_counters = postgres_list_counters,
    .use_document = postgres_use_document,
    .transcribe = transcribe,
    .expire_transcripts = expire_transcripts,
    .line_up = postgres_line_up,
    .await = postgres_await,
    .check_claim = postgres_check_claim,
    .lay_out_folder = lay_out_folder,
    .list = list,
    .open_copy = open_copy,
    .save_copy = save_copy,
};
