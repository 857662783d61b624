/*
 * export and forget: each finds what every channel holds of one guest, and says where it could not
 * look. forget then removes it, in one commit for each channel.
 */
#include "bounds.h"
#include "commands.h"
#include "guest.h"
#include "networks.h"
#include "pi.h"
#include "workspaces.h"

#include "base/file.h"
#include "store/blocks.h"
#include "store/transcript.h"

struct forgetting {
    const struct call *call;
    bool erases;
    jv keys;
    struct strv networks; /* the installation's */

    /* In the workspace that is being searched: */
    struct strv ids; /* what the guest is called there */
    jv found;
    const char *place; /* for messages */

    struct strv found_on; /* the networks on which the guest was found */
    jv exported, unsearched;
    struct guest_tally tally;
    struct pi_tally pi;
    size_t channels, turns, n_unsearched;
};

static void forgetting_free(struct forgetting *job)
{
    jv_free(job->keys);
    strv_free(&job->networks);
    strv_free(&job->ids);
    jv_free(job->found);
    strv_free(&job->found_on);
    jv_free(job->exported);
    jv_free(job->unsearched);
}

static void parts_free(jv (*parts)[STORE_PARTS])
{
    for (size_t i = 0; i < STORE_PARTS; i++)
        jv_free((*parts)[i]);
}

static void add_unsearched(struct forgetting *job, const char *dir, const char *name)
{
    if (job->n_unsearched++ < STATE_MAX_LISTED)
        json_push_take(&job->unsearched,
                       name ? json_format("%s/%s", dir, name) : json_from_str(dir));
}

/*
 * Quotas and the audit log name principals, so that is the id which an operator may have at hand.
 */
static void warn_if_principal(jv replies, const struct forgetting *job, struct rts_err *err)
{
    const char *id = job->call->speaker;
    JSON_EACH(it, replies) {
        const char *speaker = json_get_str(it.value, "speakerId");
        if (speaker && !str_in(speaker, strv_list(&job->ids)) &&
            str_eq(json_get_str(it.value, "principalId"), id))
            rts_warn(err, "%s is the principal of the speaker %s, who was not %s", id, speaker,
                     job->erases ? "forgotten" : "exported");
    }
}

static int forget_in_parts(struct forgetting *job, const struct channel_dir *home,
                           struct rts_err *err)
{
    static const char *const names[STORE_PARTS] = { "notes", "history", "replies" };
    CLEANUP(parts_free) jv parts[STORE_PARTS] = { 0 };
    struct guest_tally tally = job->tally;
    for (enum store_part part = 0; part < STORE_PARTS && names[part]; part++) {
        JV_AUTO items = jv_invalid();
        JV_AUTO theirs = jv_invalid();
        if (channel_dir_read(home, part, &items, err) < 0)
            return -1;
        if (part == STORE_REPLIES)
            warn_if_principal(items, job, err);
        parts[part] = guest_remove(part, items, strv_list(&job->ids), &tally, &theirs);
        json_set(&job->found, names[part], theirs);
    }
    /* A commit may leave its last step, and so the old files, for later. Here they must go now. */
    if (job->erases && json_len(job->found) > 0 &&
        (channel_dir_commit(home, parts, err) < 0 || channel_dir_recover(home, err) < 0))
        return -1;
    if (tally.anonymous > job->tally.anonymous)
        rts_warn(err, "%s has messages that name no speaker; `fresh` clears them", job->place);
    job->tally = tally;
    return 0;
}

struct turn_search {
    const struct forgetting *job;
    jv theirs;
};

static bool forget_turn(jv turn, void *context)
{
    struct turn_search *search = context;
    if (!str_in(json_get_str(json_peek(turn, "speaker"), "id"), strv_list(&search->job->ids)))
        return false;
    json_push(&search->theirs, turn);
    return search->job->erases;
}

static int forget_in_transcript(struct forgetting *job, const struct channel_dir *home,
                                struct rts_err *err)
{
    struct turn_search search = { job };
    int r = transcript_each(job->call->plan, home, forget_turn, &search, err);
    job->turns += json_len(search.theirs);
    json_set_take(&job->found, "transcript", search.theirs);
    return r;
}

static int forget_in_other_files(struct forgetting *job, const struct channel_dir *home,
                                 struct rts_err *err)
{
    AUTO_STRV names = { 0 };
    int r = dir_list(home->dir, &names);
    for (size_t i = 0; r == 0 && i < names.len; i++) {
        enum state_role role = state_role_of(names.items[i]);
        if (job->erases &&
            (role == STATE_ROLE_STAGED || (role == STATE_ROLE_SET_ASIDE && options.force)))
            r = dir_remove_tree(home->dir, names.items[i]) ?: (fsync(home->dir) < 0 ? -errno : 0);
        else if (role == STATE_ROLE_SET_ASIDE || role == STATE_ROLE_OTHER)
            add_unsearched(job, job->place, names.items[i]);
    }
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot clear out %s", home->path) : 0;
}

static int forget_in_pi(struct forgetting *job, const struct channel_dir *home, struct rts_err *err)
{
    AUTO_STRV left = { 0 };
    size_t deleted = job->pi.deleted;
    int r = pi_forget(home, job->ids.items[job->ids.len - 1], job->erases && options.force,
                      &job->pi, &left, err);
    for (size_t i = 0; i < left.len; i++)
        add_unsearched(job, home->path, left.items[i]);
    job->channels += job->pi.deleted > deleted;
    return r;
}

/*
 * Sets the guest's ids in a channel. Returns false if the channel's key is not known and the
 * guest's network may be another than the channel's.
 */
static bool name_guest(struct forgetting *job, const char *channel)
{
    const char *name = job->call->speaker;
    AUTO_FREE char *network = channel_network(channel ?: str_first(strv_list(&job->networks)) ?: name);
    strv_free(&job->ids);
    if (!guest_has_network(name)) /* the bot stores each id with its network */
        strv_add_take(&job->ids, xasprintf("%s%s", network, name));
    strv_add(&job->ids, name);
    if (!channel && job->networks.len > 1)
        return !guest_has_network(name) && (job->erases || options.force);
    if (str_after(name, network))
        strv_add(&job->ids, str_after(name, network));
    return true;
}

static int forget_in_workspace(const struct workspace *workspace, void *context,
                               struct rts_err *err)
{
    struct forgetting *job = context;
    AUTO_CHANNEL_DIR home = { 0 };
    JV_AUTO channel = workspace_key(workspace, job->keys);
    AUTO_FREE char *place = workspace_place(workspace);
    job->place = place;
    if (!workspace_is_channel(workspace) || !name_guest(job, json_str(channel)))
        add_unsearched(job, place, NULL);
    else if (workspace_open(workspace, DIR_HOLD, &home, err) < 0)
        return -1;
    if (!home.locked)
        return 0;
    if (workspace->kind == WORKSPACE_PI)
        return forget_in_pi(job, &home, err);

    json_replace_take(&job->found, jv_object());
    if (channel_dir_recover(&home, err) < 0 || forget_in_parts(job, &home, err) < 0 ||
        forget_in_transcript(job, &home, err) < 0)
        return -1;
    if (json_len(job->found) > 0) {
        job->channels++;
        if (json_str(channel))
            networks_add(&job->found_on, json_str(channel));
        JV_AUTO entry = JSON_OBJECT_OF("channel", json_str(channel) ? channel : jv_null());
        json_extend(&entry, job->found);
        json_push(&job->exported, job->erases ? jv_invalid() : entry);
    }
    return forget_in_other_files(job, &home, err) ?: job->erases ? workspace_save(&home, err) : 0;
}

static int search(struct forgetting *job, jv *reply, struct rts_err *err)
{
    const struct plan *plan = job->call->plan;
    job->keys = workspaces_routed_keys(plan);
    job->unsearched = jv_array();
    networks_find(plan, &job->networks);
    int r = workspaces_each(plan, &options.channels, forget_in_workspace, job, err);
    json_set(reply, "speaker", job->call->speaker);
    if (pi_channel_root(plan).path)
        json_set_take(reply, "conversations",
                      JSON_OBJECT_OF("found", job->pi.found, "deleted", job->pi.deleted));
    json_set(reply, "unsearched", job->unsearched);
    return r;
}

static jv blocks_of(jv blocks, const struct forgetting *job)
{
    jv theirs = jv_array();
    AUTO_FREE char *qualified = xasprintf("%s%s", str_first(strv_list(&job->found_on)) ?: str_first(strv_list(&job->networks)) ?: "", job->call->speaker);
    JSON_EACH(it, blocks)
        if (str_in(json_get_str(it.value, "principal"), STR_LIST(job->call->speaker, qualified)))
            json_push(&theirs, it.value);
    return theirs;
}

int command_export(const struct call *call, jv *reply, struct rts_err *err)
{
    CLEANUP(forgetting_free) struct forgetting job = { call, .exported = jv_array() };
    JV_AUTO blocks = jv_invalid();
    if (search(&job, reply, err) < 0 || blocks_read(call->plan, &blocks, err) < 0)
        return -1;
    /* The one person who is found under a bare id may be a namesake of the person who asked. */
    const struct strv *networks = guest_has_network(call->speaker) ? &job.found_on : &job.networks;
    if (networks->len > 1 && !options.force)
        return networks_fail_ambiguous(call->speaker, networks, err);
    if (job.n_unsearched > 0)
        rts_warn(
            err,
            "what is listed in \"unsearched\" was left out, since it may be other guests' too");
    json_set(reply, "channels", job.exported);
    json_set_take(reply, "blocks", blocks_of(blocks, &job));
    return 0;
}

int command_forget(const struct call *call, jv *reply, struct rts_err *err)
{
    CLEANUP(forgetting_free) struct forgetting job = { call, .erases = true };
    workspaces_sweep(call->plan, err);
    int r = search(&job, reply, err);
    if (job.found_on.len > 1)
        rts_warn(err, "%.100s was forgotten on several networks; %.100s%.100s would have named one",
                 call->speaker, job.found_on.items[0], call->speaker);
    if (job.pi.found > job.pi.deleted)
        rts_warn(err,
                 "the guest's words remain in %zu of Pi's conversations, which cannot be taken "
                 "apart; --force deletes those whole",
                 job.pi.found - job.pi.deleted);
    else if (job.n_unsearched > 0)
        rts_warn(err,
                 "the guest's text may remain in what was not searched: %s%s (--force deletes "
                 "damaged files)",
                 json_text(json_at(job.unsearched, 0)).data,
                 job.n_unsearched > 1 ? " and more" : "");
    json_set(reply, "channels", job.channels);
    json_set(reply, "notes", job.tally.removed[STORE_NOTES]);
    json_set(reply, "exchanges", job.tally.removed[STORE_HISTORY]);
    json_set(reply, "replies", job.tally.removed[STORE_REPLIES]);
    if (job.turns > 0 || call->plan->transcript_days)
        json_set(reply, "transcriptTurns", job.turns);
    return r;
}
