/* rts-mcp: an MCP server on stdio for our tools. Trusts its flags, and nothing on stdin. */
#include "options.h"
#include "protocol.h"

#include "cli/cli.h"
#include "sandbox/account.h"

/* The programs then inherit the account, as they do under a broker. */
static int become_user(const char *user, bool has_shell, struct rts_err *err)
{
    struct account account;
    if (!user && has_shell && (getuid() == 0 || geteuid() == 0))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "will not run a command as root; name another account with --user UID:GID");
    if (!user)
        return 0;
    return account_parse(user, &account, err)
               ?: (has_shell ? account_become : account_switch)(account, err);
}

/* Waits for the client or a program, and handles what came. Returns 0 or a negative errno. */
static int serve_once(struct server *server, struct line_reader *in, deadline_t deadline)
{
    struct calls *calls = &server->calls;
    size_t backlog = line_writer_backlog(&server->out);
    bool has_room = backlog < SERVER_MAX_BACKLOG_BYTES;
    if (has_room)
        calls_start(calls);

    struct pollfd fds[2 + SERVER_MAX_CALLS] = {
        { has_room && !in->ended ? in->fd : -1, POLLIN, 0 },
        { server->out.fd, line_writer_backlog(&server->out) > 0 ? POLLOUT : 0, 0 },
    };
    struct pollfd *exits = fds + 2;
    for (size_t i = 0; i < calls->len; i++) {
        const struct call *call = &calls->items[i];
        exits[i] =
            (struct pollfd){ call_is_running(call) ? call->child.proc.exit_socket : -1, POLLIN };
    }
    int r = wait_poll(fds, 2 + calls->len, deadline);
    if (r < 0)
        return r;
    if (fds[1].revents & (POLLERR | POLLHUP | POLLNVAL))
        return -EPIPE;

    /* Backwards, because a call that ends moves the later ones. */
    for (size_t i = calls->len; i-- > 0;)
        if (exits[i].revents)
            calls_advance(calls, &calls->items[i]);
    if (fds[0].revents) {
        line_reader_fill(in);
        protocol_read(server, in);
    }
    line_writer_send(&server->out);
    return server->out.failure;
}

static int serve(const struct toolbox *toolbox, struct rts_err *err)
{
    struct server server = { .toolbox = toolbox, .out.fd = STDOUT_FILENO };
    struct line_reader in = { STDIN_FILENO, SERVER_MAX_LINE_BYTES };
    int r = 0;
    while (r == 0 && !in.ended)
        r = serve_once(&server, &in, NO_DEADLINE);
    for (deadline_t end = deadline_in(SERVER_LINGER_MS); r == 0 && calls_are_busy(&server.calls);)
        r = serve_once(&server, &in, end);

    calls_end(&server.calls, "the call was stopped, because rts-mcp is ending");
    r = r == -ETIMEDOUT ? 0 : r;
    while (r == 0 && line_writer_backlog(&server.out) > 0)
        r = serve_once(&server, &in, NO_DEADLINE);
    buf_free(&in.data);
    buf_free(&server.out.data);
    /* A signal and a closed pipe are both ways in which a client says goodbye. */
    if (r == 0 || r == -ECANCELED || r == -EPIPE)
        return 0;
    return rts_fail_errno(err, r, RTS_SYSTEM, "cannot talk to the client");
}

static int run(int argc, char **argv, struct rts_err *err)
{
    CLEANUP(toolbox_free) struct toolbox toolbox = { 0 };
    const char *user = NULL;
    int r = options_parse(argc, argv, &toolbox, &user, err);
    if (r != 0)
        return r;
    if (become_user(user, toolbox.groups[GROUP_SHELL].is_on, err) < 0 ||
        toolbox_load(&toolbox, err) < 0)
        return -1;
    if (isatty(STDIN_FILENO))
        return rts_fail(err, RTS_USAGE, "expects an MCP client on stdin, which is a terminal");
    memory_return_eagerly();
    return serve(&toolbox, err);
}

int main(int argc, char **argv)
{
    struct rts_err err = { 0 };
    if (run(argc, argv, &err) >= 0)
        return RTS_EXIT_OK;
    /* Only MCP messages may go to stdout, so this failure has no JSON. */
    cli_say("%s%s", err.message, err.code == RTS_USAGE ? "; try rts-mcp --help" : "");
    return RTS_EXIT_OPERATOR;
}
