/*
 * Accepts connections and forks a monitor for each. It reads no byte of a client's and no secret,
 * so every child starts from clean memory.
 */
#include "supervisor.h"

#include "bounds.h"
#include "clerk.h"
#include "failure.h"
#include "monitor.h"
#include "record.h"

#include "base/io.h"
#include "confine/confine.h"
#include "proc/proc.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

struct supervisor {
    const struct proxy *proxy;
    int listener, exits; /* `exits` is a signalfd */
    int lifeline[2];     /* closing it, even by dying, cancels every child */
    int desk;
    struct proc clerk;

    pid_t *monitors;
    size_t n_monitors, max_monitors;
    deadline_t queue_ends; /* while a connection waits for a place; else 0 */
    struct flood flood;
};

/* A child's descriptors, after its first three. */
enum { LIFELINE_FD = 3, DESK_FD, CLIENT_FD, CHILD_FD_COUNT };

/* As fork(), but the child has only `stdin`, `stdout`, stderr and the descriptors above. */
static pid_t fork_child(const struct supervisor *supervisor, bool keeps_stdio, int desk, int client)
{
    pid_t pid = fork();
    if (pid != 0)
        return pid < 0 ? -errno : pid;
    int fds[CHILD_FD_COUNT] = { keeps_stdio ? STDIN_FILENO : -1,
                                keeps_stdio ? STDOUT_FILENO : -1,
                                STDERR_FILENO,
                                supervisor->lifeline[0],
                                desk,
                                client };
    cancel_forget();
    if (proc_arrange_fds(fds, ARRAY_LEN(fds)) < 0 || cancel_init() < 0 ||
        cancel_watch(LIFELINE_FD, POLLIN) < 0)
        _exit(RTS_EXIT_OPERATOR);
    return 0;
}

static int start_clerk(struct supervisor *supervisor)
{
    AUTO_CLOSE_PAIR int desk[2] = { -1, -1 };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, desk) < 0)
        return -errno;
    pid_t pid = fork_child(supervisor, true, desk[1], -1);
    if (pid < 0)
        return pid;
    if (pid == 0) {
        confine_wipe_environment();
        clerk_serve(supervisor->proxy, DESK_FD);
        _exit(RTS_EXIT_OK);
    }
    supervisor->clerk = (struct proc){ .pid = pid, .leash = -1 };
    supervisor->desk = fd_take(&desk[0]);
    return 0;
}

static int start_monitor(struct supervisor *supervisor, int client)
{
    pid_t pid = fork_child(supervisor, false, supervisor->desk, client);
    if (pid < 0)
        return pid;
    if (pid == 0) {
        struct monitor monitor = { supervisor->proxy, CLIENT_FD,
                                   supervisor->desk < 0 ? -1 : DESK_FD,
                                   flood_is_on(&supervisor->flood) };
        _exit((int)monitor_run(&monitor));
    }
    supervisor->monitors[supervisor->n_monitors++] = pid;
    return 0;
}

/* It may have been in the middle of a request, which would otherwise leave no line. */
static void record_death(const struct proxy *proxy, int status)
{
    struct rts_err err = { 0 };
    IGNORE(rts_fail(&err, RTS_SYSTEM, "a connection's process ended with status %d", status));
    record_write(proxy, &(struct record){ .failure = &err });
}

static void reap(struct supervisor *supervisor, int options)
{
    struct signalfd_siginfo ignored;
    IGNORE(read(supervisor->exits, &ignored, sizeof ignored));
    for (size_t i = supervisor->n_monitors; i-- > 0;) {
        int status = 0;
        if (TEMP_FAILURE_RETRY(waitpid(supervisor->monitors[i], &status, options)) == 0)
            continue;
        supervisor->monitors[i] = supervisor->monitors[--supervisor->n_monitors];
        int end = proc_exit_code(status);
        if (end == MONITOR_TURNED_AWAY || end == MONITOR_TURNED_AWAY_UNWRITTEN)
            flood_count(&supervisor->flood, end == MONITOR_TURNED_AWAY);
        else if (end != MONITOR_SERVED)
            record_death(supervisor->proxy, end);
    }
}

/* `client` is told why, unless it is -1. */
static void turn_away(struct supervisor *supervisor, int client, const struct rts_err *why)
{
    bool writes = !flood_is_on(&supervisor->flood);
    struct record record = { .failure = why, .status = client < 0 ? 0 : failure_status(why) };
    if (writes)
        record_write(supervisor->proxy, &record);
    flood_count(&supervisor->flood, writes);

    AUTO_BUF response = { 0 };
    failure_explain(why, &response);
    if (client >= 0)
        IGNORE(write(client, response.data, response.len));
}

static bool is_welcome(const struct proxy *proxy, const struct sockaddr *peer)
{
    struct address address;
    return proxy->clients.n_allowed == 0 || (address_from_socket(peer, &address) == 0 &&
                                             address_policy_lists(&proxy->clients, address));
}

static bool is_full(const struct supervisor *supervisor)
{
    return supervisor->n_monitors == supervisor->max_monitors;
}

/* Returns whether there was a connection to take. */
static bool accept_one(struct supervisor *supervisor)
{
    static const struct rts_err stranger = { .code = RTS_REFUSED, .reason = "client" };
    static const struct rts_err busy = { RTS_BUSY, "too many connections; try again" };
    struct sockaddr_storage peer = { 0 };
    AUTO_CLOSE int client = accept4(supervisor->listener, (struct sockaddr *)&peer,
                                    &(socklen_t){ sizeof peer }, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client < 0)
        return false;
    if (peer.ss_family != AF_UNIX)
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (!is_welcome(supervisor->proxy, (struct sockaddr *)&peer))
        turn_away(supervisor, -1, &stranger);
    else if (is_full(supervisor) || start_monitor(supervisor, client) < 0)
        turn_away(supervisor, client, &busy);
    return true;
}

/* A client often connects again before the monitor of its last connection has quite gone. */
static void take_connections(struct supervisor *supervisor, bool one_waits)
{
    if (!is_full(supervisor)) {
        supervisor->queue_ends = 0;
        accept_one(supervisor);
    } else if (one_waits) {
        supervisor->queue_ends = deadline_in(EGRESS_QUEUE_MS);
    } else if (supervisor->queue_ends && deadline_left_ms(supervisor->queue_ends) == 0) {
        supervisor->queue_ends = 0;
        for (int i = 0; i < SOMAXCONN && accept_one(supervisor); i++)
            continue;
    }
}

static int serve(struct supervisor *supervisor)
{
    while (deadline_left_ms(supervisor->proxy->deadline) > 0) {
        struct pollfd fds[] = {
            { supervisor->exits, POLLIN, 0 },
            { supervisor->queue_ends ? -1 : supervisor->listener, POLLIN, 0 },
        };
        deadline_t flood_ends = flood_deadline(&supervisor->flood);
        deadline_t wake = MIN(supervisor->proxy->deadline, flood_ends);
        int r = wait_poll(fds, ARRAY_LEN(fds), MIN(wake, supervisor->queue_ends ?: NO_DEADLINE));
        if (r < 0 && r != -ETIMEDOUT)
            return r == -ECANCELED ? 0 : r;
        if (fds[0].revents)
            reap(supervisor, WNOHANG);
        if (deadline_left_ms(flood_ends) == 0)
            flood_settle(&supervisor->flood, supervisor->proxy);
        take_connections(supervisor, fds[1].revents != 0);
    }
    return 0;
}

static void supervisor_end(struct supervisor *supervisor)
{
    deadline_t deadline = deadline_in(RTS_STOP_GRACE_MS);
    fd_pair_close(&supervisor->lifeline);
    cancel_hold();
    while (supervisor->n_monitors > 0 && wait_fd(supervisor->exits, POLLIN, deadline) == 0)
        reap(supervisor, WNOHANG);
    cancel_release();
    for (size_t i = 0; i < supervisor->n_monitors; i++)
        kill(supervisor->monitors[i], SIGKILL);
    reap(supervisor, 0);
    flood_settle(&supervisor->flood, supervisor->proxy);

    proc_end(&supervisor->clerk);
    fd_close(&supervisor->desk);
    fd_close(&supervisor->exits);
    free(supervisor->monitors);
}

static int prepare(struct supervisor *supervisor)
{
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    if (sigprocmask(SIG_BLOCK, &exits, NULL) < 0 ||
        (supervisor->exits = signalfd(-1, &exits, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        pipe2(supervisor->lifeline, O_CLOEXEC) < 0)
        return -errno;
    /* Once here, and not again in each monitor. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return -EIO;
    int r = io_set_nonblocking(supervisor->listener);
    return r == 0 && supervisor->proxy->host ? start_clerk(supervisor) : r;
}

int supervisor_run(const struct proxy *proxy, int listener, struct rts_err *err)
{
    size_t most = (size_t)proxy_setting(proxy, "maxConnections");
    CLEANUP(supervisor_end)
    struct supervisor supervisor = {
        .proxy = proxy,
        .listener = listener,
        .exits = -1,
        .lifeline = { -1, -1 },
        .desk = -1,
        .monitors = xcalloc(most, sizeof(pid_t)),
        .max_monitors = most,
    };
    int r = prepare(&supervisor) ?: serve(&supervisor);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot serve") : 0;
}
