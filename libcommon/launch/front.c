/* Starts a front and collects its result, which is bounded and parsed again here. */
#include "launch/front.h"

#include "base/file.h"
#include "base/io.h"
#include "front/front.h"
#include "json/lines.h"

#include <fcntl.h>
#include <sys/socket.h>

#define PROGRAM "libexec/rts/rts-front"

void front_keep_server(const char *format, struct confined *server)
{
    if (server->pid > 0 && poll(&(struct pollfd){ server->link, POLLIN }, 1, 0) == 0)
        return;
    confined_end(server);
    AUTO_FREE char *program = path_installed(PROGRAM);
    IGNORE(confined_spawn(STR_LIST(program, FRONT_SERVES_FORKS, format), NULL, NULL, 0, server));
}

int front_start(const char *format, const struct confined *server, int listener, int link,
                struct front *ret, struct rts_err *err)
{
    AUTO_FREE char *program = path_installed(PROGRAM);
    AUTO_CLOSE_PAIR int output[2] = { -1, -1 };
    *ret = (struct front){ .process.name = "the broker's front", .worker_stdout = -1 };
    int r = format && pipe2(output, O_CLOEXEC) < 0 ? -errno : 0;
    const int fds[] = { listener, link, output[0] };
    _Static_assert(FRONT_OWNER_FD + 1 + ARRAY_LEN(fds) == FRONT_FD_COUNT, "see front/front.h");
    r = r ?: confined_spawn(STR_LIST(program, format), server, fds, ARRAY_LEN(fds), &ret->process);
    if (r == 0 && format)
        r = cancel_watch(ret->process.link, POLLIN);
    ret->worker_stdout = fd_take(&output[1]);
    return r < 0 ? proc_fail_to_run(program, r, err) : 0;
}

bool front_has_early_result(const struct front *front)
{
    char start[sizeof OUTPUT_EARLY_MARK] = "";
    IGNORE(recv(front->process.link, start, sizeof start - 1, MSG_PEEK | MSG_DONTWAIT));
    return str_eq(start, OUTPUT_EARLY_MARK);
}

int front_collect(struct front *front, int r, jv *ret, struct rts_err *err)
{
    /* Escapes and repaired characters can make the result longer than what the worker printed. */
    struct json_bounds bounds = { RTS_MAX_ENVELOPE_BYTES, RTS_MAX_JSON_VALUES + 8,
                                  RTS_MAX_JSON_DEPTH + 1 };
    struct rts_err fault = { 0 };
    int socket = front->process.link;
    cancel_unwatch(socket);
    shutdown(socket, SHUT_WR);
    cancel_hold();
    int got = json_read_line(socket, &bounds, deadline_in(RTS_ANSWER_AT_END_MS), ret, &fault);
    cancel_release();
    if (json_get_bool(*ret, "overflowed"))
        return rts_fail(err, RTS_WORKER_FAILED, "the sandbox wrote more than %ld bytes to stdout",
                        RTS_MAX_WORKER_STDOUT_BYTES);
    /* A service manager signals every process at once, even a front that is still loading. */
    if (got == 0 || (r < 0 && err->code == RTS_CANCELLED && cancel_requested()))
        return r;
    error_record(err, RTS_SYSTEM, "the broker's front has failed");
    return front_explain(front, err);
}

int front_explain(struct front *front, struct rts_err *err)
{
    AUTO_FREE char *refused_calls = NULL;
    if (confined_stop(&front->process, &refused_calls, err) == 0 && refused_calls)
        error_prefix(err, RTS_NO_ERROR, "%s", refused_calls);
    return -1;
}

void front_release(struct front *front)
{
    if (!front->process.name)
        return;
    if (front->process.pid > 0)
        cancel_unwatch(front->process.link);
    confined_end(&front->process);
    fd_close(&front->worker_stdout);
}
