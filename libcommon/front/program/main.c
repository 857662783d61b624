/*
 * rts-front reads everything that a worker sends: its HTTP requests and its stdout. It is made to
 * be worthless if a worker subverts it. It is a program of its own, so it shares no memory layout
 * or stack canary with a process that holds a key. It gets no config and no environment, and before
 * it reads a byte it gives up files, the network, forking and exec.
 */
#include "base/io.h"
#include "confine/confine.h"
#include "front/bounds.h"
#include "front/connection.h"
#include "front/front.h"
#include "front/output.h"
#include "proc/confined.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>

enum { OWNER, LINK, LISTENER, OUTPUT, FIRST_CONNECTION };

struct front {
    struct connections connections;
    struct worker_output output;
    struct pollfd fds[FIRST_CONNECTION + 2 * RTS_MAX_BROKER_CONNECTIONS];
};

/* The worker's connections wait in the socket's backlog until the monitor has sent its grant. */
static int take_grant(struct front *front)
{
    struct front_grant *grant = &front->connections.grant;
    struct json_bounds bounds = { FRONT_MAX_GRANT_BYTES, .max_values = 4L * RTS_MAX_JSON_VALUES };
    struct rts_err ignored = { 0 };
    JV_AUTO note = jv_invalid();
    AUTO_CLOSE int file = -1;
    front->fds[LINK].fd = -1;
    int r = link_receive(FRONT_LINK_FD, &note, &file);
    if (r < 0)
        return r == -ENOSYS ? r : 0; /* a monitor that has failed says why itself */
    if (json_read(file, &bounds, NO_DEADLINE, &grant->json, &ignored) < 0)
        return -EIO;
    grant->rules = front_rules_from_json(json_peek(grant->json, "rules"));
    front->fds[LISTENER].fd = FRONT_LISTEN_FD;
    return 0;
}

static bool read_output(struct front *front)
{
    static char bytes[KIB(64)];
    ssize_t n = read(FRONT_OUTPUT_FD, bytes, sizeof bytes);
    if (n > 0)
        worker_output_add(&front->output, (struct span){ bytes, (size_t)n });
    else if (n == 0 || errno != EAGAIN)
        front->fds[OUTPUT].fd = -1;
    return n > 0;
}

/*
 * A daemon that the worker started may still be writing, so this reads only what a pipe can hold.
 */
static int send_result(struct front *front)
{
    for (int reads = 0; reads < MIB(1) / KIB(64) && read_output(front); reads++)
        continue;
    front->fds[OWNER].events = 0; /* from now on, only its hang-up matters */
    front->fds[OUTPUT].fd = -1;
    JV_AUTO result = worker_output_rebuild(&front->output);
    return json_write(FRONT_OWNER_FD, result, NO_DEADLINE);
}

static int serve_once(struct front *front)
{
    struct pollfd *fds = front->fds, *each = fds + FIRST_CONNECTION;
    struct connection *all = front->connections.all;
    deadline_t wake = NO_DEADLINE;
    for (size_t i = 0; i < RTS_MAX_BROKER_CONNECTIONS; i++) {
        deadline_t own = connection_prepare(&all[i], &each[2 * i]);
        wake = MIN(wake, own);
    }
    if (poll(fds, ARRAY_LEN(front->fds), deadline_left_ms(wake)) < 0)
        return errno == EINTR ? 0 : -errno;

    /* This comes before accepting, so that a connection which has just closed does not count. */
    for (size_t i = 0; i < RTS_MAX_BROKER_CONNECTIONS; i++)
        connection_advance(&front->connections, &all[i], &each[2 * i]);
    if (fds[LISTENER].revents) {
        int fd = accept4(FRONT_LISTEN_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno == ENOSYS)
            return -errno;
        if (fd >= 0)
            connections_add(&front->connections, fd);
    }
    if (fds[LINK].revents && take_grant(front) < 0)
        return -EIO;
    if (fds[OUTPUT].revents)
        read_output(front);
    /* If the worker prints too much, the result is sent at once, so that the owner ends it. */
    if (fds[OWNER].events &&
        (fds[OWNER].revents || front->output.overflowed || worker_output_is_early(&front->output)))
        return send_result(front);
    return 0;
}

static int confine(void)
{
    confine_wipe_environment();
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return -errno;
    int r = io_set_nonblocking(FRONT_LISTEN_FD) ?: io_set_nonblocking(FRONT_OUTPUT_FD);
    r = r ?: MIN(confine_files(NULL, 0), 0);
    return r ?: confine_to(filter_front);
}

int main(int argc, char **argv)
{
    static struct front front = {
        .connections.link = FRONT_LINK_FD,
        .fds = {
            [OWNER] = { FRONT_OWNER_FD, POLLIN },
            [LINK] = { FRONT_LINK_FD, POLLIN },
            [LISTENER] = { -1, POLLIN },
            [OUTPUT] = { FRONT_OUTPUT_FD, POLLIN },
        },
    };
    json_init();
    memory_return_eagerly();
    front.output.format = argv[argc - 1];
    /* A service manager signals every process at once, but the owner decides when this one ends. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    bool is_server = argc > 2 && str_eq(argv[1], FRONT_SERVES_FORKS);
    int r = (is_server ? confined_serve_forks(FRONT_FD_COUNT - FRONT_LISTEN_FD) : 0) ?: confine();
    while (r == 0 && !(front.fds[OWNER].revents & POLLHUP))
        r = serve_once(&front);
    _exit(r == 0 || r == -EPIPE ? RTS_EXIT_OK : RTS_EXIT_OPERATOR);
}
