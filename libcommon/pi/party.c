/* A session's hold on its channel: the claim, the turn lock and the disk quota. */
#include "pi/party.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

static bool is_same_file(int fd, int other)
{
    struct stat a, b;
    return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Brings the claim and the workspace in line with what party->home holds now. */
static int take_hold(struct party *party, struct rts_err *err)
{
    const struct store *home = &party->home;
    AUTO_CLOSE int claim =
        openat(home->dir, PARTY_KEY_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool stands = is_same_file(claim, party->claim);
    if (claim < 0 || (!stands && flock(claim, LOCK_EX | LOCK_NB) < 0)) {
        if (errno == EWOULDBLOCK)
            return rts_fail_because(err, RTS_BUSY, "claimed",
                                    "another rts-session has %.256s; end that one first",
                                    party->channel);
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot claim %s", home->path);
    }
    int workspace = party_open_workspace(home, err);
    if (workspace < 0)
        return -1;

    bool changed = !stands || !is_same_file(workspace, party->workspace);
    fd_close(&party->workspace);
    party->workspace = workspace;
    if (!stands) {
        fd_close(&party->claim);
        party->claim = fd_take(&claim);
    }
    return changed ? PARTY_CHANGED : 0;
}

int party_open(jv config, const char *channel, struct party *ret, struct rts_err *err)
{
    AUTO_PARTY party = { jv_copy(config), xstrdup(channel), .claim = -1, .workspace = -1 };
    if (party_open_home(party_root(config), channel, STORE_PREPARE, &party.home, err) < 0 ||
        take_hold(&party, err) < 0)
        return -1;
    party.workspace_path = xasprintf("%s/" PARTY_WORKSPACE, party.home.path);
    *ret = party;
    party = (struct party){ 0 };
    return 0;
}

void party_close(struct party *party)
{
    if (!party->channel)
        return;
    store_close(&party->home);
    fd_close(&party->workspace);
    fd_close(&party->claim);
    free(str_take(&party->workspace_path));
    free(str_take(&party->channel));
    jv_free(party->config);
}

int party_lock(struct party *party, deadline_t deadline, struct rts_err *err)
{
    struct store_root root = party_root(party->config);
    root.turn_ms = deadline_left_ms(deadline);
    party_unlock(party);
    store_close(&party->home);
    int r = party_open_home(root, party->channel, STORE_WRITE, &party->home, err);
    if (r < 0 && err->code == RTS_BUSY)
        return rts_fail(err, RTS_BUSY, "the channel is held by a backup or other upkeep");
    r = r ?: take_hold(party, err);
    if (r < 0)
        party_unlock(party);
    return r;
}

void party_unlock(struct party *party)
{
    if (party->home.locked)
        flock(party->home.dir, LOCK_UN);
    party->home.locked = false;
}

/* A worker lives for hours, in which others may write any amount. So its margin is the widest. */
struct disk_watch party_disk_watch(jv config)
{
    jv pi = json_peek(config, "pi");
    struct room quota = { json_get_int(pi, "maxDiskBytes", 0),
                          json_get_int(pi, "maxDiskFiles", 0) };
    return (struct disk_watch){ quota, "/" PARTY_WORKSPACE, .max_margin = INT64_MAX };
}

int party_judge_disk(const struct disk_watch *watch, enum disk_state state, struct rts_err *err)
{
    struct room quota = watch->limit;
    bool by_files = room_exceeds(watch->used, (struct room){ .files = quota.files });
    if (state == DISK_KEPT)
        return 0;
    if (state == DISK_UNMEASURABLE)
        error_record(err, RTS_RESOURCE_LIMIT,
                     "the channel's workspace has a folder that cannot be listed or is nested more "
                     "than %d deep; `rts-state check` names it",
                     RTS_MAX_FOLDER_DEPTH);
    else if (state == DISK_EXCEEDED)
        error_record(err, RTS_RESOURCE_LIMIT,
                     "the channel's workspace is past pi.%s, %" PRId64
                     "; `rts-state gc --older-than` or `rts-state purge` makes room",
                     by_files ? "maxDiskFiles" : "maxDiskBytes",
                     by_files ? quota.files : quota.bytes);
    else
        error_record(err, RTS_RESOURCE_LIMIT, "%s pi.maxDiskBytes, %" PRId64,
                     state == DISK_HELD
                         ? "deleted files that the worker holds open take it past"
                         : "since the worker started, the disk has lost more than it may take of",
                     quota.bytes);
    error_set_reason(err, "disk");
    return -1;
}
