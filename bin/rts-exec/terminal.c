/*
 * Only we touch the caller's terminal, so a command cannot type into it, keep reading from it, or
 * leave it in another mode.
 *
 * When stdin and stdout are both the terminal, we put it in raw mode at once. In a pipeline or in
 * the background that would take keys from a pager or the shell. The command then starts in the
 * background of its own terminal, and the kernel stops it if it reads or sets a mode, which tells
 * us that it wants the keyboard.
 */
#include "terminal.h"

#include <fcntl.h>
#include <sys/param.h>

/* A terminal that is not our controlling one has no foreground for us to be outside of. */
static bool is_in_foreground(const struct terminal *terminal)
{
    pid_t group = tcgetpgrp(terminal->keyboard);
    return group <= 0 || group == getpgrp();
}

/* After `</dev/tty` or `>/dev/tty` a stream goes one way, but we may need it for both. */
static int open_both_ways(int fd)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    bool is_one_way = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR;
    int again = is_one_way ? open(path, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    return again < 0 ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : again;
}

void terminal_open(struct terminal *ret, struct init_handover *handover)
{
    bool *on = handover->on_terminal;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        on[fd] = isatty(fd);
    *ret = (struct terminal){ .keyboard = -1, .screen = -1, .master = -1, .is_stdin = on[0] };
    if (!on[0] && !on[1] && !on[2])
        return;
    int screen = on[1] ? STDOUT_FILENO : on[2] ? STDERR_FILENO : STDIN_FILENO;
    ret->screen = open_both_ways(screen);
    ret->keyboard = open_both_ways(on[0] ? STDIN_FILENO : screen);
    ret->is_shared = !on[0] || !on[1] || !is_in_foreground(ret);
    ret->is_wanted = handover->in_foreground = !ret->is_shared;

    struct termios *modes = &handover->modes;
    tcgetattr(ret->keyboard, modes);
    ioctl(ret->screen, TIOCGWINSZ, &handover->size);
    if (!ret->is_shared)
        return;
    /*
     * These modes may be a pager's or the shell's. The caller's terminal goes on ending the lines.
     */
    modes->c_lflag |= ICANON | ECHO | ISIG;
    modes->c_iflag |= ICRNL;
    modes->c_oflag &= ~(tcflag_t)OPOST;
}

static bool is_readable(int fd)
{
    struct pollfd one = { fd, POLLIN, 0 };
    return poll(&one, 1, 0) > 0 && one.revents == POLLIN;
}

/* A pager or a password prompt turns one of these two modes off. */
bool terminal_has_line(const struct terminal *terminal)
{
    struct termios now;
    return terminal->is_stdin && is_readable(terminal->keyboard) && is_in_foreground(terminal) &&
           tcgetattr(terminal->keyboard, &now) == 0 && now.c_lflag & ICANON && now.c_lflag & ECHO;
}

/* Raw mode would turn a Ctrl-D that was typed ahead into a NUL, so whole lines are read first. */
static void take_lines(const struct terminal *terminal, struct copy *keys)
{
    while (terminal->saved.c_lflag & ICANON && keys->end < sizeof keys->bytes &&
           is_readable(terminal->keyboard)) {
        ssize_t n =
            read(terminal->keyboard, keys->bytes + keys->end, sizeof keys->bytes - keys->end);
        if (n < 0)
            return;
        if (n == 0)
            keys->bytes[keys->end] = (char)terminal->saved.c_cc[VEOF];
        keys->end += (size_t)MAX(n, 1);
    }
}

static bool is_still_raw(const struct terminal *terminal)
{
    struct termios now;
    return tcgetattr(terminal->keyboard, &now) == 0 && now.c_lflag == terminal->raw.c_lflag &&
           now.c_iflag == terminal->raw.c_iflag;
}

void terminal_tend(struct terminal *terminal, struct copy *keys)
{
    if (terminal->is_taken && is_in_foreground(terminal))
        return;
    terminal->is_taken = false;
    copy_end(keys);
    if (!terminal->is_wanted || !is_in_foreground(terminal) ||
        tcgetattr(terminal->keyboard, &terminal->saved) < 0)
        return;
    take_lines(terminal, keys);
    terminal->raw = terminal->saved;
    cfmakeraw(&terminal->raw);
    if (terminal->is_shared)
        terminal->raw.c_oflag = terminal->saved.c_oflag;
    terminal->is_taken = true;
    tcsetattr(terminal->keyboard, TCSANOW, &terminal->raw);
    terminal_resize(terminal); /* a job in the background is not told of a new size */
    copy_start(keys, terminal->keyboard, terminal->master);
}

bool terminal_runs_us(const struct terminal *terminal)
{
    return tcgetpgrp(terminal->keyboard) == getpgrp() && getsid(0) != getpid();
}

bool terminal_swallowed(const struct terminal *terminal, const struct copy *keys, int key)
{
    return terminal->is_taken && terminal_runs_us(terminal) && keys->end > 0 &&
           keys->bytes[keys->end - 1] == (char)terminal->saved.c_cc[key];
}

void terminal_resize(const struct terminal *terminal)
{
    struct winsize size;
    if (ioctl(terminal->screen, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

/* If another program has set the modes since we did, they are no longer ours to put back. */
void terminal_restore(struct terminal *terminal)
{
    if (terminal->is_taken && is_in_foreground(terminal) && is_still_raw(terminal))
        tcsetattr(terminal->keyboard, TCSANOW, &terminal->saved);
    terminal->is_taken = false;
}

void terminal_close(struct terminal *terminal)
{
    terminal_restore(terminal);
    fd_close(&terminal->keyboard);
    fd_close(&terminal->screen);
    fd_close(&terminal->master);
}
