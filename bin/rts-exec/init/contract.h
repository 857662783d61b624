/* What rts-exec and the first process of its sandbox agree on. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>
#include <termios.h>

#define INIT_DIR "/.rts"
#define INIT_PROGRAM INIT_DIR "/init"
#define INIT_EGRESS_SOCKET "/.rts-egress.sock"
#define INIT_WATCH_SOCKET "/.rts-watch.sock"
#define INIT_CONTROL_SOCKET "/.rts-control.sock"
#define INIT_PROXY_PORT 3128

/* The LANG of a command that is given none. Init sets it, because an image may bring its own. */
#define DEFAULT_LOCALE "C.UTF-8"

/*
 * Init is run as `init DIRECTORY [FLAG]... -- WORD...`, with any of these flags. The words are one
 * command line for the shell, or with INIT_ATTACH a program and its arguments.
 */
#define INIT_FORWARD "forward"         /* forward INIT_PROXY_PORT to INIT_EGRESS_SOCKET */
#define INIT_ANNOUNCE "announce"       /* connect to INIT_WATCH_SOCKET, to reveal our pid */
#define INIT_HIDE_PROC "hide-proc"     /* hide the files in /proc that name host paths */
#define INIT_FILE_BYTES "file-bytes="  /* limit each file's size, and forbid reserving space */
#define INIT_DELETE_ONLY "delete-only" /* no file can be made or written */
#define INIT_ATTACH "attach" /* talk to rts-exec on INIT_CONTROL_SOCKET, or else on stdout */

/* The statuses that env(1) and docker(1) also use for a command that never ran. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN, EXIT_NOT_FOUND };

/*
 * With INIT_ATTACH, rts-exec first sends this, along with the command's stdin, stdout and stderr.
 * Init answers with one byte, and with the master of the pseudo-terminal if it has made one.
 *
 * From then on each byte from rts-exec is a signal for the command, and each byte from init is the
 * signal that has stopped the command. Init ends the sandbox when the socket closes.
 */
struct init_handover {
    bool on_terminal[3]; /* these streams are the new pseudo-terminal, whatever is sent for them */
    bool in_foreground;  /* the command has that terminal from the start */
    struct termios modes;
    struct winsize size;
};

/* Sent in place of a signal, to put the command in the foreground of its terminal. */
enum { INIT_TO_FOREGROUND = 0 };
