/* The owner's side of an attached rts-egress. */
#include "broker/egress.h"

#include "base/file.h"
#include "base/io.h"
#include "broker/broker.h"
#include "broker/rundir.h"
#include "config/egress.h"

#include <sys/socket.h>

static jv rules_of(jv config, jv caller)
{
    const char *channel = json_get_str(caller, "channel");
    jv rules = jv_array();
    JSON_EACH(it, json_peek(json_peek(config, "egress"), "rules"))
        if (channel && egress_rule_is_for(it.value, channel))
            json_push(&rules, it.value);
    return rules;
}

bool egress_is_granted(jv config, jv caller)
{
    JV_AUTO rules = rules_of(config, caller);
    return json_len(rules) > 0;
}

/* Names no secret of the model, of an MCP server or of another channel. */
static jv narrow_config(jv config, jv caller)
{
    jv section = jv_copy(json_peek(config, "egress"));
    json_delete(&section, "allow");
    json_set_take(&section, "rules", rules_of(config, caller));
    jv narrowed = json_pick(config, STR_LIST("caFile", "auditLog", "callTimeoutMs"));
    json_set_take(&narrowed, "egress", section);
    return narrowed;
}

static int write_job(jv config, jv caller, const char *turn_id, deadline_t deadline)
{
    JV_AUTO who = json_pick(caller, STR_LIST("channel", "speaker", "turnId"));
    JV_AUTO job = JSON_OBJECT_OF("version", RTS_VERSION, "config", config, "caller", who, "turn",
                                 turn_id, "deadline", deadline);
    AUTO_BUF text = { 0 };
    json_dump(&text, job);
    return io_sealed_file(buf_span(&text));
}

int egress_start(jv config, jv caller, const char *turn_id, deadline_t deadline, struct egress *ret,
                 struct rts_err *err)
{
    *ret = (struct egress){ .control = -1 };
    if (rundir_create(json_get_str(config, "runRoot"), &ret->rundir, err) < 0)
        return -1;
    ret->socket_path = xasprintf("%s/" RUNDIR_SOCKET, ret->rundir.path);
    AUTO_CLOSE int listener = io_unix_listen(ret->socket_path);
    if (listener < 0)
        return rts_fail_errno(err, listener, RTS_SYSTEM, "cannot listen on %s", ret->socket_path);

    JV_AUTO narrowed = narrow_config(config, caller);
    AUTO_CLOSE_PAIR int control[2] = { -1, -1 };
    AUTO_CLOSE int job = write_job(narrowed, caller, turn_id, deadline);
    if (job < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0)
        return rts_fail_errno(err, job < 0 ? job : -errno, RTS_SYSTEM, "cannot start rts-egress");

    AUTO_FREE char *program = path_installed("bin/rts-egress");
    AUTO_STRV env = { 0 };
    broker_environment(narrowed, &env);
    struct proc_spec spec = {
        .argv = STR_LIST(program, "--attached"),
        .env = strv_list(&env),
        .cwd = "/",
        .fds = { -1, -1, STDERR_FILENO, control[1], listener, job },
        .n_fds = EGRESS_FD_COUNT,
        .keep = PROC_UNKEPT,
    };
    int r = proc_start(&spec, &ret->proc);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot run %s", program);
    ret->control = fd_take(&control[0]);
    return 0;
}

void egress_release(struct egress *egress)
{
    if (egress->proc.pid > 0) {
        /* Left to end by itself, it reaps its children, and they finish their audit lines. */
        shutdown(egress->control, SHUT_WR);
        cancel_hold();
        IGNORE(wait_fd(egress->control, POLLIN, deadline_in(2L * RTS_STOP_GRACE_MS)));
        cancel_release();
        fd_close(&egress->control);
    }
    proc_end(&egress->proc);
    rundir_remove(&egress->rundir);
    free(str_take(&egress->socket_path));
}
