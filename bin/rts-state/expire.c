/* gc --older-than: purges idle channels, and deletes old set-aside files in the others. */
#include "commands.h"
#include "tree.h"
#include "workspaces.h"

#include "base/file.h"
#include "base/text.h"

struct expiry {
    jv config;
    time_t cutoff;
    size_t channels, files;
};

/* What one workspace was found to hold. */
struct survey {
    time_t cutoff;
    bool recent;
    struct strv old_aside;
};

static void survey_free(struct survey *survey)
{
    strv_free(&survey->old_aside);
}

/* There is no "m": whoever meant months would lose everything older than minutes. */
static int parse_age(const char *text, int64_t *ret, struct rts_err *err)
{
    enum { HOUR = 3600, MOST = 100000 };
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "h", HOUR }, { "d", 24 * HOUR }, { "w", 7 * 24 * HOUR } };
    size_t digits = strspn(text, ALPHABET_DIGITS);
    AUTO_FREE char *number = xasprintf("%.*s", (int)digits, text);
    int64_t count;
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        if (str_eq(text + digits, units[i].name) && text_to_int(number, 1, MOST, &count) == 0) {
            *ret = count * units[i].seconds;
            return 0;
        }
    }
    return rts_fail(err, RTS_USAGE,
                    "--older-than takes 1 to %d hours, days or weeks, such as 36h, 90d or 2w",
                    MOST);
}

/* Not a directory's own time, which a failed turn or a restore changes too. */
static int survey_entry(const struct tree_entry *entry, void *context, struct rts_err *err)
{
    (void)err;
    struct survey *survey = context;
    if (entry->st.st_mtime >= survey->cutoff)
        survey->recent |= !S_ISDIR(entry->st.st_mode);
    else if (entry->depth == 1 && store_role_of(entry->name) == STORE_ROLE_SET_ASIDE)
        strv_add(&survey->old_aside, entry->name);
    return 0;
}

static int expire_workspace(const char *name, void *context, struct rts_err *err)
{
    struct expiry *expiry = context;
    CLEANUP(survey_free) struct survey survey = { .cutoff = expiry->cutoff };
    AUTO_STORE store = { 0 };
    if (store_is_channel(name) &&
        store_open_named(expiry->config, name, STORE_IF_IDLE, &store, err) < 0)
        return -1;
    if (!store.locked)
        return 0;
    if (tree_walk(store.dir, name, survey_entry, &survey, err) < 0)
        return -1;
    if (!survey.recent) {
        int r = workspace_erase(&store, err);
        expiry->channels += r == 0;
        return r;
    }
    for (size_t i = 0; i < survey.old_aside.len; i++, expiry->files++) {
        int r = dir_remove_tree(store.dir, survey.old_aside.items[i]);
        if (r < 0)
            return rts_fail_errno(err, r, RTS_SYSTEM, "cannot remove %s/%s", store.path,
                                  survey.old_aside.items[i]);
    }
    return 0;
}

int command_expire(const struct call *call, jv *reply, struct rts_err *err)
{
    int64_t age;
    if (parse_age(options.older_than, &age, err) < 0)
        return -1;
    struct expiry expiry = { .config = call->config, .cutoff = wall_clock_ms() / 1000 - age };
    int r = workspaces_each(call->config, &options.channels, expire_workspace, &expiry, err);
    json_set(reply, "expiredChannels", expiry.channels);
    json_set(reply, "expiredFiles", expiry.files);
    return r;
}
