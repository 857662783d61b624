/*
 * The process that reads a guest's bytes. It is written to be worthless if subverted: it has no
 * key, no network, no file system and no exec, and can only ask the monitor for what was granted.
 */
#include "serve/server.h"

#include "serve/bounds.h"
#include "serve/connection.h"

#include "base/io.h"
#include "cli/cli.h"
#include "confine/confine.h"
#include "proc/proc.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>

enum { LISTENER_FD = 3, LINK_FD };

static int confine(int listener, int link)
{
    cancel_forget();
    /* The monitor decides when we end. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    confine_wipe_environment();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return -errno;
    /* Not even stderr, which may be the operator's terminal. */
    int r = proc_arrange_fds((const int[]){ -1, -1, -1, listener, link }, LINK_FD + 1);
    r = r ?: io_set_nonblocking(LISTENER_FD);
    r = r ?: confine_files(NULL, 0);
    return r < 0 ? r : confine_syscalls(filter_server);
}

/* We accept for libmicrohttpd, which at its limit would leave a connection waiting, not drop it. */
static void accept_one(struct server *server)
{
    AUTO_CLOSE int fd = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    for (size_t i = 0; fd >= 0 && i < RTS_MAX_BROKER_CONNECTIONS; i++)
        if (server->connections[i].phase == PHASE_FREE)
            connection_open(&server->connections[i], server, fd_take(&fd));
}

static int serve_once(struct server *server, int daemon_fd)
{
    enum { LINK, LISTENER, DAEMON, FIXED };
    struct pollfd fds[FIXED + 2 * RTS_MAX_BROKER_CONNECTIONS] = {
        [LINK] = { LINK_FD, 0, 0 },
        [LISTENER] = { LISTENER_FD, POLLIN, 0 },
        [DAEMON] = { daemon_fd, POLLIN, 0 },
    };
    MHD_UNSIGNED_LONG_LONG pending_ms;
    deadline_t wake = MHD_get_timeout(server->daemon, &pending_ms) == MHD_YES
                          ? deadline_in((int64_t)MIN(pending_ms, 1000))
                          : NO_DEADLINE;
    for (size_t i = 0; i < RTS_MAX_BROKER_CONNECTIONS; i++) {
        deadline_t own = connection_prepare(&server->connections[i], &fds[FIXED + 2 * i]);
        wake = MIN(wake, own);
    }
    if ((poll(fds, ARRAY_LEN(fds), deadline_left_ms(wake)) < 0 && errno != EINTR) ||
        fds[LINK].revents)
        return -EPIPE;

    for (size_t i = 0; i < RTS_MAX_BROKER_CONNECTIONS; i++)
        connection_advance(&server->connections[i], &fds[FIXED + 2 * i]);
    /* Before accepting, so that a connection which has just closed does not count. */
    if (MHD_run(server->daemon) != MHD_YES)
        return -EIO;
    if (fds[LISTENER].revents)
        accept_one(server);
    return MHD_run(server->daemon) == MHD_YES ? 0 : -EIO;
}

void server_run(const struct grant *grant, int listener, int link)
{
    static struct server server;
    server = (struct server){ .gate.grant = grant, .link = LINK_FD };
    if (confine(listener, link) < 0)
        _exit(RTS_EXIT_OPERATOR);
    server.daemon = connection_start_daemon(&server);
    if (!server.daemon)
        _exit(RTS_EXIT_OPERATOR);

    int daemon_fd = MHD_get_daemon_info(server.daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    while (serve_once(&server, daemon_fd) == 0)
        continue;
    _exit(RTS_EXIT_OK);
}
