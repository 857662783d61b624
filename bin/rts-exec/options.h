/* The flags. They alone decide what a command may do; the request on stdin cannot add to it. */
#pragma once

#include "output.h"
#include "rules.h"

#include "base/room.h"
#include "sandbox/resources.h"

struct options {
    bool check, describe;
    bool wraps;        /* the command follows "--", and there is no JSON on stdin or stdout */
    bool has_terminal; /* one of that command's streams is a terminal */
    struct strv argv;  /* the command itself */
    const char *root, *at, *cwd, *user;

    struct rules rules;
    bool approve, no_approval;

    struct strv env, inherit_env;
    int64_t default_timeout_ms, max_timeout_ms;
    struct output_limits output;

    bool host_shell, inherit_all_env;

    /* Only for a sandbox. 0 and NULL stand for the defaults. */
    const char *driver, *image, *run_root, *network, *egress;
    struct strv mounts, writable_mounts, hosts, private_hosts;
    bool proc, ptys;
    struct sandbox_limits limits;
    int64_t tmp_mb;
    struct room quota;
};

static inline bool options_allow_hosts(const struct options *options)
{
    return options->hosts.len > 0 || options->private_hosts.len > 0;
}

static inline bool options_have_proxy(const struct options *options)
{
    return options->egress || options_allow_hosts(options);
}

/* As cli_start, and checks that the options agree. *ret lasts as long as the process. */
MUST_CHECK int options_parse(int argc, char **argv, const struct options **ret,
                             struct rts_err *err);
