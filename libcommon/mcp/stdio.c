/*
 * A server that speaks stdio, which rts-exec runs in a sandbox. Distrusts all of its output: it may
 * log to stdout, flood stderr, stop reading, hang or crash.
 */
#include "mcp/transport.h"

#include "base/file.h"
#include "base/text.h"
#include "launch/exec.h"
#include "mcp/bounds.h"
#include "secret/secret.h"

static int keep_end(struct buf *said, void *unused)
{
    (void)unused;
    if (said->len > 2 * MCP_KEPT_STDERR_BYTES) {
        memmove(said->data, said->data + said->len - MCP_KEPT_STDERR_BYTES, MCP_KEPT_STDERR_BYTES);
        buf_resize(said, MCP_KEPT_STDERR_BYTES);
    }
    return 0;
}

/* A secret's value goes by way of the environment, since anyone can read a process's arguments. */
static void add_settings(const struct mcp_server *server, struct strv *argv)
{
    for (const char *const *path = server->mounts; str_first(path); path++)
        strv_addf(argv, "--mount=%s", *path);
    LIST_EACH(variable, server->env) {
        if (variable->value)
            strv_addf(argv, "--env=%s=%s", variable->name, variable->value);
        else
            strv_addf(argv, "--inherit-env=%s", variable->name);
    }
}

int mcp_program_start(const struct broker_order *order, const struct mcp_server *server,
                      struct mcp_program *program, struct rts_err *err)
{
    AUTO_STRV argv = { 0 };
    strv_add_take(&argv, path_installed("bin/rts-exec"));
    exec_add_sandbox(order->plan, &server->sandbox, &argv);
    add_settings(server, &argv);
    struct broker_order for_proxy = *order;
    for_proxy.job = &(struct job){ JOB_EGRESS, .server = server };
    if (jv_is_valid(server->egress) && exec_add_proxy(for_proxy, &program->proxy, &argv, err) < 0)
        return -1;
    strv_add(&argv, "--");
    strv_extend(&argv, server->command);

    AUTO_STRV env = { 0 };
    strv_extend(&env, strv_list(&program->secrets));
    exec_environment(&env);
    struct proc_spec spec = { strv_list(&argv), strv_list(&env), "/",
                              .grace_ms = str_eq(order->plan->driver, "bwrap")
                                              ? MCP_STOP_GRACE_MS
                                              : RTS_STOP_GRACE_MS };
    program->io = (struct proc_io){ .is_fed_later = true, .err = { MIB(1), .on_data = keep_end } };
    int r = proc_start_io(&spec, &program->io, &program->proc);
    program->lines.fd = program->io.out_fd;
    return r < 0 ? proc_fail_to_run(argv.items[0], r, err) : 0;
}

bool mcp_program_is_running(const struct mcp_program *program)
{
    return program->proc.pid > 0 &&
           poll(&(struct pollfd){ program->proc.exit_socket, POLLIN, 0 }, 1, 0) == 0;
}

void mcp_program_stop(struct mcp_program *program)
{
    proc_io_free(&program->io);
    proc_end(&program->proc);
    broker_release(&program->proxy);
    buf_free(&program->lines.data);
    strv_free(&program->secrets);
    *program = (struct mcp_program){ 0 };
}

static bool repeats_secret(const struct mcp_program *program, struct span text)
{
    for (const char *const *pair = strv_list(&program->secrets); *pair; pair++)
        if (secret_is_echoed(span_of(strchr(*pair, '=') + 1), text))
            return true;
    return false;
}

/* Returns 1 if the line is the response, 0 if it is anything else, or -1. */
static int take_line(struct mcp_exchange *exchange, struct span line, struct rts_err *err)
{
    struct rts_err unreadable = { 0 };
    JV_AUTO value = jv_invalid();
    if (upstream_parse(line, &value, &unreadable) < 0) {
        /* Only the response would have our id, so there is no use in waiting for another. */
        JV_AUTO id = json_dumped(exchange->id);
        bool is_ours = span_starts(line, "{") && span_find(line, json_text(id));
        return is_ours ? error_adopt(err, &unreadable) : 0;
    }
    /* A line of a log can be JSON too, and have a key called "error". */
    if (!json_has(value, "jsonrpc") || !mcp_receive(exchange, value, false))
        return 0;
    JV_AUTO text = json_dumped(value);
    return repeats_secret(exchange->mcp->program, json_text(text)) ? upstream_withhold(err) : 1;
}

static int take_lines(struct mcp_exchange *exchange, struct line_writer *to, struct rts_err *err)
{
    struct line_reader *lines = &exchange->mcp->program->lines;
    struct span line;
    int r = 0;
    lines->max = exchange->mcp->upstream.max_answer_bytes;
    for (int got; r == 0 && (got = line_reader_next(lines, &line)) != 0;)
        r = got > 0 ? take_line(exchange, line, err)
                    : rts_fail(err, RTS_UPSTREAM, "the server wrote a line of more than %zu bytes",
                               lines->max);
    /* A server that does not read gets no more answers, so that they cannot pile up here. */
    for (jv answer;
         line_writer_backlog(to) == 0 && jv_is_valid(answer = mcp_answer_server(exchange));
         jv_free(answer))
        line_writer_add(to, answer);
    return r;
}

/* Says how the server ended. Its stdout may have closed a moment before it did. */
static int explain_end(struct mcp_program *program, struct rts_err *err)
{
    enum { NOT_FOUND = 127 };
    fd_close(&program->io.out_fd);
    fd_close(&program->io.in_fd);
    if (proc_collect(&program->proc, &program->io, deadline_in(RTS_STOP_GRACE_MS)) < 0)
        return rts_fail(err, RTS_UPSTREAM, "the server closed its stdout");
    int code = proc_exit_code(program->io.status);
    return rts_fail(err, RTS_UPSTREAM, "the server exited with status %d%s", code,
                    code == NOT_FOUND ? " (it sees only the system's programs and its \"mounts\")"
                                      : "");
}

static int converse(struct mcp_exchange *exchange, struct line_writer *to, struct rts_err *err)
{
    struct mcp_program *program = exchange->mcp->program;
    bool wants_response = jv_is_valid(exchange->id);
    line_writer_add_text(to, json_text(exchange->text));
    while (wants_response || line_writer_backlog(to) > 0) {
        int r = wants_response ? take_lines(exchange, to, err) : 0;
        if (r != 0)
            return r < 0 ? -1 : 0;
        if (program->lines.ended)
            return explain_end(program, err);
        struct pollfd fds[] = {
            { wants_response ? program->lines.fd : -1, POLLIN, 0 },
            { program->io.err_fd, POLLIN, 0 },
            { line_writer_backlog(to) > 0 ? to->fd : -1, POLLOUT, 0 },
            { program->proc.exit_socket, POLLIN, 0 },
        };
        r = wait_poll(fds, ARRAY_LEN(fds), exchange->mcp->upstream.deadline);
        if (r < 0)
            return upstream_fail_stopped(r, err);
        if (fds[0].revents)
            line_reader_fill(&program->lines);
        else if (fds[3].revents)
            return explain_end(program, err);
        if (fds[1].revents)
            proc_read_stream(&program->io.err_fd, &program->io.err);
        if (fds[2].revents)
            line_writer_send(to);
    }
    return 0;
}

/*
 * After any failure the server's state is unknown, so it is stopped. The next call starts another.
 */
int mcp_stdio_exchange(struct mcp_exchange *exchange, struct rts_err *err)
{
    struct mcp_program *program = exchange->mcp->program;
    if (program->proc.pid <= 0)
        return rts_fail(err, RTS_UPSTREAM, "the server has ended");
    struct line_writer to = { program->io.in_fd };
    int r = converse(exchange, &to, err);
    bool is_cut = line_writer_backlog(&to) > 0; /* half a line would spoil the next message */
    buf_free(&to.data);
    struct span said = buf_span(&program->io.err.data);
    if (r < 0 && err->code != RTS_CANCELLED && !repeats_secret(program, said))
        proc_quote_stderr(said, err);
    if (r < 0 || is_cut)
        mcp_program_stop(program);
    exchange->reply->http.status = 200;
    return r;
}
