/* The guest's connections, in the serving half. Each carries one request. */
#pragma once

#include "serve/frames.h"
#include "serve/gate.h"

#include <microhttpd.h>

enum phase {
    PHASE_FREE,
    PHASE_HEAD,
    PHASE_ASKING,   /* suspended, until the monitor says whether to read the body */
    PHASE_ADMITTED, /* it has said yes */
    PHASE_BODY,
    PHASE_CALLING,   /* suspended, while the monitor works */
    PHASE_ANSWERING, /* `status` or `frames_head` is known */
    PHASE_STREAMING, /* passing on frames, at the guest's pace */
    PHASE_STARVED,   /* suspended, until the next frame */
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

    int call; /* to the monitor */
    int status;
    struct buf answer;

    bool framed, cut;
    struct frames frames;
    jv frames_head;
    struct span unsent; /* of the current frame */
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

/* Starts the time that the guest has for `phase`. */
void connection_enter(struct connection *connection, enum phase phase);
/* Waits for the monitor, which keeps the time. */
void connection_suspend(struct connection *connection, enum phase phase);

/* Fills in what it is waiting for, and gives its deadline; then acts on what poll() said. */
deadline_t connection_prepare(const struct connection *connection, struct pollfd fds[2]);
void connection_advance(struct connection *connection, const struct pollfd fds[2]);
