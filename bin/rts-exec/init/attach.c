/*
 * Connects a command to rts-exec, as contract.h describes. The pseudo-terminal is made here, in the
 * sandbox's own /dev/pts, so that programs can find it by name. Init leads its session, and the
 * command is a job in that session, as it would be under a shell.
 */
#include "attach.h"

#include "contract.h"

#include "base/io.h"
#include "proc/proc.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/socket.h>

static int open_terminal(const struct init_handover *handover, int *master, int *terminal)
{
    setsid(); /* under an engine this fails, because we already lead a session */
    if (openpty(master, terminal, NULL, &handover->modes, &handover->size) < 0 ||
        ioctl(*terminal, TIOCSCTTY, 0) < 0)
        return -errno;
    return 0;
}

int attach_open(struct attachment *ret)
{
    struct init_handover handover;
    ret->terminal = -1;
    bool is_mounted = access(INIT_CONTROL_SOCKET, F_OK) == 0;
    ret->control = is_mounted ? io_unix_connect(INIT_CONTROL_SOCKET, 0) : STDOUT_FILENO;
    int r = ret->control < 0 ? ret->control : wait_fd(ret->control, POLLIN, NO_DEADLINE);
    if (r < 0)
        return r;
    if (io_receive_fds(ret->control, &handover, sizeof handover, ret->streams, 3) !=
        sizeof handover)
        return -EPIPE;

    AUTO_CLOSE int master = -1;
    for (size_t i = 0; i < ARRAY_LEN(ret->streams); i++) {
        if (!handover.on_terminal[i])
            continue;
        if (master < 0 && (r = open_terminal(&handover, &master, &ret->terminal)) < 0)
            return r;
        if (dup2(ret->terminal, ret->streams[i]) < 0)
            return -errno;
    }
    ret->in_foreground = handover.in_foreground;
    return io_send_fds(ret->control, span_of("!"), &master, master >= 0, 0);
}

int attach_enter(const struct attachment *attachment)
{
    return proc_arrange_fds(attachment->streams, ARRAY_LEN(attachment->streams));
}

int attach_adopt(struct attachment *attachment, pid_t command)
{
    /* A reader must see the end of a stream when the command closes it. */
    for (size_t i = 0; i < ARRAY_LEN(attachment->streams); i++)
        fd_close(&attachment->streams[i]);
    signal(SIGTTOU, SIG_IGN); /* we choose the terminal's foreground while in its background */
    if (setpgid(command, command) < 0 ||
        (attachment->in_foreground && tcsetpgrp(attachment->terminal, command) < 0))
        return -errno;
    return 0;
}

int attach_serve(const struct attachment *attachment, pid_t command)
{
    unsigned char number;
    if (read(attachment->control, &number, 1) != 1)
        return -EPIPE;
    if (number == INIT_TO_FOREGROUND) {
        tcsetpgrp(attachment->terminal, command);
        number = SIGCONT;
    }
    /* A terminal sends its signals to a whole job. The others are meant for one program. */
    bool is_for_job = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
                      number == SIGTSTP || number == SIGCONT;
    if (!is_for_job || kill(-command, number) < 0)
        kill(command, number);
    return 0;
}

void attach_report_stop(const struct attachment *attachment, int signal)
{
    send(attachment->control, &(unsigned char){ (unsigned char)signal }, 1,
         MSG_NOSIGNAL | MSG_DONTWAIT);
}
