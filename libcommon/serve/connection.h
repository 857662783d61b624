/* The guest's connections, in the serving half. Each carries one request. */
#pragma once

#include "serve/gate.h"

#include <microhttpd.h>

enum phase {
    PHASE_FREE,
    PHASE_HEAD,
    PHASE_BODY,
    PHASE_CALLING,   /* suspended, while the monitor works */
    PHASE_ANSWERING, /* `status` is known */
    PHASE_LINGERING, /* answered, with a body still arriving */
};

struct connection {
    struct server *server;
    enum phase phase;
    deadline_t deadline;

    int fd, http_fd; /* ours, and the copy that libmicrohttpd owns */
    struct MHD_Connection *http;

    char *target;
    struct head head;
    bool holds_gate, body_unread;
    struct buf body;

    int call; /* to the monitor, in PHASE_CALLING */
    int status;
    struct buf answer;
};

struct server {
    struct gate gate;
    int link;
    struct MHD_Daemon *daemon;
    struct connection connections[RTS_MAX_BROKER_CONNECTIONS];
};

struct MHD_Daemon *connection_start_daemon(struct server *server);

/* Takes `fd`. */
void connection_open(struct connection *connection, struct server *server, int fd);

/* Fills in what it is waiting for, and gives its deadline; then acts on what poll() said. */
deadline_t connection_prepare(const struct connection *connection, struct pollfd fds[2]);
void connection_advance(struct connection *connection, const struct pollfd fds[2]);
