/*
 * An MCP client's lines to rts-mcp. Each answer is one line of JSON, and a call runs as approved
 * only after the client has said "accept", once for each run. No program is really started.
 */
#include "fuzz.h"

#include "../../bin/rts-mcp/protocol.h"

WRAP(child_start);
WRAP(child_finish);
WRAP(child_end);
WRAP(proc_dismiss);
WRAP(random_text);

enum { PLAIN, CHECKING, APPROVED };

static size_t questions, approved_runs;

int fake_child_start(const char *program, const struct strv *options, jv input, struct child *ret,
                     struct rts_err *err)
{
    REQUIRE(json_kind(input) == JSON_OBJECT);
    if (json_has(input, "fails"))
        return rts_fail(err, RTS_SYSTEM, "cannot start");
    int mode = str_in("--approve", strv_list(options)) ? APPROVED
               : str_in("--check", strv_list(options)) ? CHECKING
                                                       : PLAIN;
    approved_runs += mode == APPROVED;
    *ret = (struct child){ program, .proc.pid = 1, .out = mode };
    return 0;
}

int fake_child_finish(struct child *child, deadline_t deadline, jv *ret, struct rts_err *err)
{
    (void)deadline;
    fake_child_end(child);
    if (child->out == PLAIN && str_eq(child->program, "rts-exec"))
        return rts_fail(err, RTS_APPROVAL_REQUIRED, "needs approval");
    json_replace_take(ret, fuzz_json("{'text':'done'}"));
    return 0;
}

void fake_child_end(struct child *child)
{
    child->proc.pid = 0;
}

void fake_proc_dismiss(const struct proc *proc)
{
    (void)proc;
}

/* Questions are named 1, 2 and so on, so that an input can answer them. */
void fake_random_text(char *ret, size_t length, const char *alphabet)
{
    if (length == SERVER_TOKEN_CHARS) {
        snprintf(ret, length + 1, "%zu", ++questions);
        return;
    }
    for (size_t i = 0; i < length; i++)
        ret[i] = alphabet[(size_t)random() % strlen(alphabet)];
    ret[length] = '\0';
}

static void finish_programs(struct calls *calls)
{
    while (calls_are_busy(calls)) {
        calls_start(calls);
        for (size_t i = calls->len; i-- > 0;)
            if (call_is_running(&calls->items[i]))
                calls_advance(calls, &calls->items[i]);
    }
}

static bool may_accept(struct span line)
{
    JV_AUTO message = json_parse_or_absent(text_trim(line));
    JV_AUTO text = json_kind(message) == JSON_OBJECT ? json_dumped(message) : jv_invalid();
    return span_find(json_text(text), span_of("\"action\":\"accept\""));
}

static void fuzz(struct span input)
{
    static const struct group files = { .program = "rts-fs" }, shell = { .program = "rts-exec" };
    JV_AUTO definitions = fuzz_json("[{'name':'glob'},{'name':'shell'}]");
    struct offered_tool tools[] = { { &files, "glob", json_at(definitions, 0) },
                                    { &shell, "shell", json_at(definitions, 1) } };
    struct toolbox box = { .tools = { tools, ARRAY_LEN(tools) } };
    /* The writer has no descriptor, so all that is said stays in its buffer. */
    struct server server = { .toolbox = &box, .out.fd = -1 };
    struct line_reader in = { -1, KIB(2), .begun = true };
    size_t accepts = 0;
    questions = approved_runs = 0;

    /* An empty line lets the programs finish. */
    while (input.len > 0) {
        struct span line = fuzz_line(&input);
        accepts += may_accept(line);
        buf_add(&in.data, line);
        buf_add_char(&in.data, '\n');
        protocol_read(&server, &in);
        calls_start(&server.calls);
        if (line.len == 0)
            finish_programs(&server.calls);
        REQUIRE(approved_runs <= accepts && approved_runs <= questions);
    }
    calls_end(&server.calls, "ending");
    for (struct span said = buf_span(&server.out.data); said.len > 0;) {
        JV_AUTO message = json_parse_or_absent(fuzz_line(&said));
        REQUIRE(json_has(message, "result") + json_has(message, "error") +
                    json_has(message, "method") ==
                1);
    }
    buf_free(&in.data);
    buf_free(&server.out.data);
}
