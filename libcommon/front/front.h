/* How the front, libexec/rts/rts-front, is started. launch/front.c is the other side. */
#pragma once

/* Its descriptors. One that it has no use for is /dev/null. */
enum {
    /* The program that started the front shuts this socket down, and then reads the result. */
    FRONT_OWNER_FD = 3,
    FRONT_LISTEN_FD, /* the socket that the worker connects to */
    FRONT_LINK_FD,   /* to the monitor: see link.h */
    FRONT_OUTPUT_FD, /* a pipe, which is the worker's stdout */
    FRONT_FD_COUNT,
};

/* With this as its first argument, it reads nothing, and forks a front whenever its owner asks. */
#define FRONT_SERVES_FORKS "--forks"
