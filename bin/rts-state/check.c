/* check: reads every file as a turn would, but takes no lock and sets nothing aside. */
#include "bounds.h"
#include "commands.h"
#include "lost_routing.h"
#include "pi.h"
#include "store/tree.h"
#include "workspaces.h"

#include "postgres/database.h"
#include "store/blocks.h"
#include "store/document.h"
#include "store/pins.h"
#include "store/routing.h"

#include <fcntl.h>

struct check {
    const struct plan *plan;
    jv keys;
    const struct workspace *workspace; /* the one that is being read */
    jv channel;                        /* its key, if that is known */
    jv problems, channels;             /* `channels` has a key for each one's identity */
    size_t files, n_problems;
};

static void check_free(struct check *check)
{
    jv_free(check->keys);
    jv_free(check->channel);
    jv_free(check->problems);
    jv_free(check->channels);
}

static void add_problem(struct check *check, const char *path, const char *message)
{
    if (check->n_problems++ < STATE_MAX_LISTED)
        json_push_take(&check->problems,
                       JSON_OBJECT_OF("path", path, "message", message, "channel", check->channel));
}

static int check_entry(const struct tree_entry *entry, void *context, struct rts_err *err)
{
    struct check *check = context;
    const struct workspace *workspace = check->workspace;
    AUTO_FREE char *place = workspace_place(workspace);
    AUTO_FREE char *path = xasprintf("%s%s", place, strchr(entry->path, '/'));
    bool is_pi = workspace->kind == WORKSPACE_PI;
    bool is_ours = !is_pi && entry->depth == 1 && workspace_is_channel(workspace);
    if (is_pi && pi_is_obsolete(entry))
        return 0;
    struct rts_err fault = { 0 };
    check->files += !S_ISDIR(entry->st.st_mode);
    if (is_ours && state_file_verify(entry->dir, entry->name, &fault) < 0) {
        error_prefix(&fault, RTS_NO_ERROR, "%s", path);
        add_problem(check, path, fault.message);
    } else if (is_ours && state_role_of(entry->name) == STATE_ROLE_SET_ASIDE) {
        rts_warn(err, "%s was set aside as damaged; repair and rename it, or delete it", path);
    } else if (entry->obstacle) {
        rts_warn(err, "a backup would skip %.512s: %s", path, entry->obstacle);
    } else if (is_pi && pi_is_broken_session(entry)) {
        rts_warn(err, "%.512s does not start like a session, so Pi will not continue it", path);
    }
    return 0;
}

static int read_workspace(struct check *check, struct channel_dir *home, struct rts_err *err)
{
    const struct workspace *workspace = check->workspace;
    if (workspace_open(workspace, DIR_INSPECT, home, err) < 0)
        return -1;
    if (home->dir < 0)
        return 0;
    bool is_channel = workspace_is_channel(workspace);
    if (is_channel && faccessat(home->dir, ".", W_OK | X_OK, 0) < 0)
        return rts_fail_errno(err, -errno, RTS_BAD_STATE, "a turn cannot write in %s", home->path);
    if (tree_walk(home->dir, workspace->name, check_entry, check, err) < 0)
        return -1;
    if (is_channel && workspace->kind == WORKSPACE_PI)
        return pi_verify(check->plan, home, &check->channel, err);
    return 0;
}

static int check_workspace(const struct workspace *workspace, void *context, struct rts_err *err)
{
    struct check *check = context;
    AUTO_CHANNEL_DIR home = { 0 };
    check->workspace = workspace;
    json_replace_take(&check->channel, workspace_key(workspace, check->keys));
    int r = read_workspace(check, &home, err);
    if (r < 0 && (err->code == RTS_CANCELLED || str_eq(err->reason, "store")))
        return -1;
    AUTO_FREE char *place = workspace_place(workspace);
    if (r < 0 && workspace_is_channel(workspace))
        add_problem(check, place, err->message);
    else if (r < 0)
        rts_warn(err, "%s", err->message);
    JV_AUTO identity = workspace_identity(workspace, &home);
    if (json_str(identity) && (r < 0 || home.dir >= 0))
        json_set(&check->channels, json_str(identity), jv_true());
    return 0;
}

int command_check(const struct call *call, jv *reply, struct rts_err *err)
{
    CLEANUP(check_free) struct check check = { call->plan, .problems = jv_array() };
    JV_AUTO routed = jv_invalid();
    const char *table = plan_is_shared(call->plan) ? "rts_documents" : NULL;
    lost_routing_warn(call->plan, err);
    if (store_ops(call->plan)->inspect_routing(call->plan, &routed, err) < 0)
        add_problem(&check, table ?: call->plan->state_file, err->message);
    check.files = check.n_problems > 0 || json_kind(routed) != JSON_ABSENT;
    const struct store_document *const documents[] = { &blocks_document, &pins_document };
    for (size_t i = 0; i < ARRAY_LEN(documents); i++) {
        AUTO_FREE char *path = document_path(call->plan, documents[i]);
        if (store_ops(call->plan)->use_document(call->plan, documents[i], NULL, NULL, NULL, err) <
            0)
            add_problem(&check, table ?: path, err->message);
    }
    check.keys = workspaces_keys(routed, &options.channels);
    if (workspaces_each(call->plan, &options.channels, check_workspace, &check, err) < 0)
        return -1;

    json_set(reply, "channels", json_len(check.channels));
    json_set(reply, "files", check.files);
    json_set(reply, "problems", check.problems);
    if (check.n_problems == 0)
        return 0;
    return rts_fail(err, RTS_BAD_STATE, "found %zu problem%s %s", check.n_problems,
                    check.n_problems == 1 ? ":" : "s; the first:",
                    json_get_str(json_at(check.problems, 0), "message"));
}

int command_store(const struct call *call, jv *reply, struct rts_err *err)
{
    AUTO_CELLS status = { 0 };
    json_set(reply, "store", plan_is_shared(call->plan) ? "postgres" : "files");
    if (!plan_is_shared(call->plan))
        return 0;
    if (database_call(call->plan, &(struct database_call){ "status" }, &status, err) < 0)
        return -1;
    json_set(reply, "server", cells_take(&status));
    struct span problem = cells_take(&status);
    if (problem.len > 0)
        rts_warn(err, "the database: %s", problem.data);
    return 0;
}

/* Loading the config has already checked it. */
int command_config(const struct call *call, jv *reply, struct rts_err *err)
{
    if (options.channels.len == 1 &&
        plan_take_channel(call->plan, options.channels.items[0], err) < 0)
        return -1;
    json_set(reply, "config", plan_config(call->plan));
    return 0;
}
