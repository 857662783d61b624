/*
 * All that a stdio server writes to stdout and to stderr. Whatever that is, the call ends, and no
 * secret of the server's gets through.
 */
#include "fuzz.h"

#include "base/io.h"
#include "mcp/mcp.h"

#include <fcntl.h>

#define SECRET "s3cret-key"

/* An id is a 1 and then random digits, so every request gets the id 1. */
WRAP(random_text);
void fake_random_text(char *ret, size_t length, const char *alphabet)
{
    (void)length, (void)alphabet;
    *ret = '\0';
}

WRAP(proc_end);
void fake_proc_end(struct proc *proc)
{
    proc->pid = 0;
}

WRAP(proc_collect);
int fake_proc_collect(struct proc *proc, struct proc_io *io, deadline_t deadline)
{
    (void)proc, (void)io, (void)deadline;
    return 0;
}

static void fuzz(struct span input)
{
    int file = io_sealed_file(input);
    struct mcp_program program = {
        .proc = { 1, -1 },
        .io = { .open = true,
                .in_fd = open("/dev/null", O_WRONLY | O_CLOEXEC),
                .out_fd = file,
                .err_fd = -1 },
        .lines.fd = file,
    };
    strv_add(&program.secrets, "TOKEN=" SECRET);
    buf_add(&program.io.err.data, input);

    struct endpoint endpoint = { .server = "own" };
    struct rts_err err = { 0 };
    JV_AUTO sessions = jv_object();
    JV_AUTO params = fuzz_json("{'name':'do','arguments':{}}");
    JV_AUTO answer = jv_invalid();
    AUTO_MCP mcp = { { &endpoint, .deadline = NO_DEADLINE, .max_answer_bytes = KIB(2) },
                     &sessions,
                     .program = &program };
    int r = mcp_call_tool(&mcp, params, jv_invalid(), &answer, &err);
    mcp_program_stop(&program);

    JV_AUTO released = json_dumped(answer);
    REQUIRE(json_kind(answer) == (r == 0 ? JSON_OBJECT : JSON_ABSENT));
    REQUIRE(!strstr(json_str(released), SECRET) && !strstr(err.message, SECRET));
    for (size_t i = 0; i < err.n_warnings; i++)
        REQUIRE(!strstr(err.warnings[i], SECRET));
}
