/*
 * Runs a distrusted command as if it were this process: with our streams, our signals and our exit
 * status. The streams go to the sandbox's init over a socket, and not through bwrap or an engine,
 * so every driver treats them alike and a driver's own complaints never mix with them.
 */
#include "wrap.h"

#include "layout.h"
#include "terminal.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/cli.h"

#include <signal.h>
#include <sys/socket.h>

enum { WATCH_INTERVAL_MS = 10 };

/* Static, because the signal handler needs it. */
static struct wrap {
    struct layout layout;
    struct streams streams;
    struct terminal terminal;
    struct init_handover handover;
    int listener; /* under an engine, until init has connected */
    int control;  /* to init; contract.h has the protocol */
    bool has_started;
    volatile sig_atomic_t was_interrupted;
} wrap;

static bool tell_init(int number)
{
    return send(wrap.control, &(unsigned char){ (unsigned char)number }, 1,
                MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

/*
 * A handler, and not the loop, passes signals on, because the loop may be in a write that blocks.
 */
static void on_signal(int number)
{
    int saved = errno;
    wrap.was_interrupted |= number == SIGINT;
    if (number == SIGWINCH) {
        terminal_resize(&wrap.terminal);
    } else if (!tell_init(number) && errno != EAGAIN &&
               (number == SIGTERM || number == SIGINT || number == SIGHUP)) {
        /* The command has gone, and only a reader that has stalled keeps us. */
        terminal_restore(&wrap.terminal);
        _exit(128 + number);
    }
    errno = saved;
}

/* A signal that our caller ignores, as nohup does, stays ignored. */
static void handle_signals(void (*handler)(int))
{
    static const int numbers[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                   SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH };
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        struct sigaction before = { 0 };
        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){ .sa_handler = handler }, NULL);
    }
}

/* Sends init the streams. If init has failed, the sandbox's end says why. */
static void hand_over(void)
{
    IGNORE(io_send_fds(wrap.control, (struct span){ (char *)&wrap.handover, sizeof wrap.handover },
                       wrap.streams.given, ARRAY_LEN(wrap.streams.given), 0));
    handle_signals(on_signal);
}

/* Init connects before it starts the command, so the first connection cannot be the command's. */
static void accept_init(void)
{
    wrap.control = accept4(wrap.listener, NULL, NULL, SOCK_CLOEXEC);
    fd_close(&wrap.listener);
    hand_over();
}

static void give_keyboard(void)
{
    wrap.terminal.is_wanted = true;
    terminal_tend(&wrap.terminal, &wrap.streams.copies[FROM_KEYBOARD]);
    tell_init(INIT_TO_FOREGROUND);
}

/* For kill(2): our whole job if the user pressed this key, and otherwise only us. */
static pid_t whom_to_signal(int key)
{
    const struct copy *keys = &wrap.streams.copies[FROM_KEYBOARD];
    return terminal_swallowed(&wrap.terminal, keys, key) ? 0 : getpid();
}

/*
 * Stops as the command has, so that Ctrl-Z returns to the caller's shell. Under a quota the command
 * goes on at once, because its other processes could write while we were not measuring.
 */
static void stop_too(void)
{
    if (!wrap.layout.spec.supervise) {
        struct sigaction before;
        pid_t whom = whom_to_signal(VSUSP);
        streams_drain(&wrap.streams);
        terminal_restore(&wrap.terminal);
        sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
        kill(whom, SIGTSTP);
        sigaction(SIGTSTP, &before, NULL);
    }
    tell_init(SIGCONT);
}

/* Returns false once init has gone. */
static bool hear_init(void)
{
    unsigned char stopped_by;
    AUTO_CLOSE int master = -1;
    if (io_receive_fds(wrap.control, &stopped_by, 1, &master, 1) != 1)
        return false;
    if (wrap.has_started && (stopped_by == SIGTTIN || stopped_by == SIGTTOU)) {
        give_keyboard();
    } else if (wrap.has_started) {
        stop_too();
    } else if (master >= 0 && io_set_nonblocking(master) == 0) {
        wrap.terminal.master = fd_take(&master);
        terminal_resize(&wrap.terminal);
        copy_start(&wrap.streams.copies[TO_SCREEN], wrap.terminal.master, wrap.terminal.screen);
    }
    if (!wrap.has_started)
        streams_let_go(&wrap.streams);
    wrap.has_started = true;
    return true;
}

/* The caller's terminal is out of raw mode for our line, which would otherwise not end. */
static void say(const char *line)
{
    terminal_restore(&wrap.terminal);
    cli_say("%s", line);
}

/*
 * The proxy starts at the command's first connection, because its libraries take longer to load
 * than a sandbox takes to start.
 */
static void serve_proxy(struct proxy *proxy)
{
    struct rts_err err = { 0 };
    if (proxy->listener >= 0 && proxy_start(proxy, &err) < 0)
        say(err.message);
    for (const char *line; (line = proxy_next_report(proxy));)
        say(line);
}

/* The caller's terminal has gone, so the command loses its own. */
static void hang_up(void)
{
    copy_end(&wrap.streams.copies[FROM_KEYBOARD]);
    copy_end(&wrap.streams.copies[TO_SCREEN]);
    terminal_close(&wrap.terminal);
    raise(SIGHUP);
}

/* Does what no descriptor tells us to do, and returns when it should next be done. */
static deadline_t tend(struct sandbox *sandbox)
{
    struct terminal *terminal = &wrap.terminal;
    bool has_terminal = terminal->master >= 0;
    /* A program that waits with poll(2), as Node does, is never stopped for reading. */
    if (has_terminal && !terminal->is_wanted && terminal_has_line(terminal))
        give_keyboard();
    if (has_terminal)
        terminal_tend(terminal, &wrap.streams.copies[FROM_KEYBOARD]);
    if (sandbox->spec->supervise)
        return deadline_in(WATCH_INTERVAL_MS);
    return has_terminal && !terminal->is_taken ? deadline_in(EXEC_TERMINAL_PAUSE_MS) : NO_DEADLINE;
}

/* Serves the command until its sandbox has ended. Returns 0 or a negative errno. */
static int serve(struct sandbox *sandbox)
{
    enum { EXITED = STREAMS_COPIES, LISTENER, CONTROL, DRIVER_SAYS, PROXY, HUNG_UP, COUNT };
    const struct sandbox_spec *spec = sandbox->spec;
    struct proc_io *io = sandbox->io;
    struct proxy *proxy = &wrap.layout.proxy;
    for (bool hears_init = true;;) {
        deadline_t wake = tend(sandbox);
        struct pollfd fds[COUNT] = {
            [EXITED] = { sandbox->proc.exit_socket, POLLIN, 0 },
            [LISTENER] = { wrap.listener, POLLIN, 0 },
            [CONTROL] = { hears_init ? wrap.control : -1, POLLIN, 0 },
            [DRIVER_SAYS] = { io->err_fd, POLLIN, 0 },
            [PROXY] = { proxy_fd(proxy), POLLIN, 0 },
            [HUNG_UP] = { wrap.has_started ? wrap.terminal.keyboard : -1, 0, 0 },
        };
        streams_interest(&wrap.streams, fds);
        int r = wait_poll(fds, COUNT, wake);
        if ((r < 0 && r != -ETIMEDOUT) ||
            (spec->supervise && (r = spec->supervise(spec->context)) < 0))
            return r;
        streams_serve(&wrap.streams, fds);
        if (fds[HUNG_UP].revents)
            hang_up();
        if (fds[PROXY].revents)
            serve_proxy(proxy);
        if (fds[LISTENER].revents)
            accept_init();
        if (fds[CONTROL].revents)
            hears_init = hear_init();
        else if (fds[EXITED].revents)
            return sandbox_collect(sandbox);
        if (fds[DRIVER_SAYS].revents)
            proc_read_stream(&io->err_fd, &io->err);
    }
}

/* A limit or the quota is how the command ended, and no failure of ours. */
static int conclude(struct sandbox *sandbox, int served, int *ret, struct rts_err *err)
{
    int r = sandbox_judge(sandbox, served, err);
    *ret = served == 0 ? proc_exit_code(sandbox->io->status) : 128 + SIGKILL;
    if (r < 0 && err->code == RTS_RESOURCE_LIMIT) {
        rts_warn(err, "the sandbox ran out of %s",
                 str_eq(err->reason, "memory") ? "memory; --memory-mb gives it more"
                 : str_eq(err->reason, "pids") ? "processes; --pids gives it more"
                                               : "CPU time");
        r = 0;
    }
    if (r < 0 && served != -EDQUOT)
        return -1;
    struct span said =
        text_prefix(text_trim(buf_span(&sandbox->io->err.data)), RTS_MAX_MESSAGE_BYTES);
    /* The quota can stop a command before we have read that it started. */
    if (!wrap.has_started && served != -EDQUOT)
        return rts_fail(err, RTS_SANDBOX_UNAVAILABLE,
                        "the sandbox ended before the command started: %.*s", (int)said.len,
                        said.data);
    return 0;
}

static int run(int *ret, struct rts_err *err)
{
    AUTO_CLOSE_PAIR int control[2] = { -1, -1 };
    if (wrap.listener < 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0)
        return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot make a socket");
    AUTO_PROC_IO io = {
        .stdout_fd = control[1] < 0 ? 0 : control[1],
        .out.truncate = true,
        .err = { .max = KIB(16), .truncate = true },
    };
    AUTO_SANDBOX sandbox = { 0 };
    if (sandbox_start(&wrap.layout.spec, &io, NO_DEADLINE, &sandbox, err) < 0)
        return -1;
    fd_close(&control[1]);
    fd_close(&wrap.control);
    wrap.control = fd_take(&control[0]);
    if (wrap.control >= 0)
        hand_over();
    return conclude(&sandbox, serve(&sandbox), ret, err);
}

/* An engine cannot hand init a socket as bwrap does, so init connects to one that is mounted. */
static int listen_for_init(struct sandbox_spec *spec, struct rts_err *err)
{
    AUTO_FREE char *path = xasprintf("%s/init.sock", spec->run_dir);
    wrap.listener = io_unix_listen(path);
    if (wrap.listener < 0)
        return rts_fail_errno(err, wrap.listener, RTS_SYSTEM, "cannot listen on %s", path);
    sandbox_spec_mount(spec, path, INIT_CONTROL_SOCKET, false);
    return 0;
}

static int prepare_and_run(const struct options *options, const struct workspace *workspace,
                           int *ret, struct rts_err *err)
{
    struct sandbox_spec *spec = &wrap.layout.spec;
    terminal_open(&wrap.terminal, &wrap.handover);
    int r = streams_open(&wrap.streams);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot pass on stdin, stdout and stderr");
    if (layout_sandbox(options, workspace, &wrap.layout, err) < 0 ||
        (spec->image && listen_for_init(spec, err) < 0))
        return -1;
    STRV_ADD(&spec->argv, INIT_ATTACH, "--");
    strv_extend(&spec->argv, strv_list(&options->argv));

    r = run(ret, err);
    if (r < 0 && layout_drop_proc(&wrap.layout, err))
        r = run(ret, err);
    JV_AUTO sentence = quota_conclude(&wrap.layout.quota);
    if (json_str(sentence))
        rts_warn(err, "%s", json_str(sentence));
    return r ?: streams_finish(&wrap.streams, err);
}

int wrap_command(const struct options *options, int *ret, struct rts_err *err)
{
    /* Until init can pass a signal on, it simply ends us, and the sandbox's keeper cleans up. */
    handle_signals(SIG_DFL);
    wrap.listener = wrap.control = -1;
    AUTO_WORKSPACE workspace = { 0 };
    if (workspace_open(options, &workspace, err) < 0)
        return -1;
    int r = prepare_and_run(options, &workspace, ret, err);
    pid_t whom = whom_to_signal(VINTR);
    bool ended_by_key = r == 0 && *ret == 128 + SIGINT && terminal_runs_us(&wrap.terminal) &&
                        (whom == 0 || wrap.was_interrupted);
    terminal_close(&wrap.terminal);
    streams_close(&wrap.streams);
    layout_free(&wrap.layout);
    /* A shell leaves its loop or script at Ctrl-C only if the program dies of the signal. */
    if (ended_by_key) {
        handle_signals(SIG_DFL);
        kill(whom, SIGINT);
    }
    return r;
}
