/* Parses the flags. It trusts the operator, but refuses a flag that would silently do nothing. */
#include "options.h"

#include "bounds.h"

#include "cli/cli.h"
#include "sandbox/sandbox.h"

#include <limits.h>
#include <sys/param.h>

static struct options options = {
    .default_timeout_ms = EXEC_DEFAULT_TIMEOUT_MS,
    .max_timeout_ms = EXEC_MAX_TIMEOUT_MS,
    .output.chars = EXEC_OUTPUT_CHARS,
};

static const struct cli_option option_table[] = {
    { "root", "DIR", "the workspace", .string = &options.root },
    { "at", "PATH", "show it here, and no path of the host's", .string = &options.at },
    { "cwd", "DIR", "start in this folder of it", .string = &options.cwd },

    { "approve", NULL, "a person has approved this command", .flag = &options.approve },
    { "no-approval", NULL, "no command needs approval", .flag = &options.no_approval },
    { "allow", "TEXT", "allow only this, with arguments that stay in the workspace",
      .list = &options.rules.allow.of[RULE_CONFINED] },
    { "allow-exact", "TEXT", "or this, with no arguments",
      .list = &options.rules.allow.of[RULE_EXACT] },
    { "allow-prefix", "TEXT", "or this, with any arguments but no operator",
      .list = &options.rules.allow.of[RULE_PREFIX] },
    { "allow-regex", "REGEX", "or whatever matches; anchor it",
      .list = &options.rules.allow.of[RULE_REGEX] },
    { "deny", "TEXT", "refuse a command with a part that starts so",
      .list = &options.rules.deny.of[RULE_PREFIX] },
    { "deny-exact", "TEXT", "or with a part that is this",
      .list = &options.rules.deny.of[RULE_EXACT] },
    { "deny-regex", "REGEX", "or that matches", .list = &options.rules.deny.of[RULE_REGEX] },
    { "waive", "TEXT", "need no approval for this; it matches as --allow does",
      .list = &options.rules.waive.of[RULE_CONFINED] },
    { "waive-exact", "TEXT", "or for this, with no arguments",
      .list = &options.rules.waive.of[RULE_EXACT] },
    { "waive-regex", "REGEX", "or for whatever matches",
      .list = &options.rules.waive.of[RULE_REGEX] },

    { "env", "NAME=VALUE", "set a variable", .list = &options.env },
    { "inherit-env", "NAME", "copy one of ours", .list = &options.inherit_env },
    { "network", "MODE", "none, or default for the host's own (none)", .string = &options.network },
    { "allow-host", "HOST[:PORT]", "let the command reach this host, through a proxy",
      .list = &options.hosts },
    { "allow-private-host", "HOST[:PORT]", "or this one, though its address is not public",
      .list = &options.private_hosts },
    { "egress", "SOCKET", "or what this rts-egress allows", .string = &options.egress },

    { "default-timeout-ms", "N", "for a request without one (120000)",
      .integer = &options.default_timeout_ms, .min = 1, .max = INT_MAX },
    { "max-timeout-ms", "N", "a longer one is lowered to this (600000)",
      .integer = &options.max_timeout_ms, .min = 1, .max = INT_MAX },
    { "max-output-chars", "N", "keep this much of each stream (30000)",
      .integer = &options.output.chars, .min = 1, .max = EXEC_MAX_OUTPUT_CHARS },
    { "max-output-bytes", "N", "fit the result in a tool's maxResultBytes of N",
      .integer = &options.output.result_bytes, .min = EXEC_MIN_RESULT_BYTES, .max = INT_MAX },
    { "quota-bytes", "N", "the most bytes in the workspace", .integer = &options.quota.bytes,
      .min = 1, .max = INT64_MAX },
    { "quota-files", "N", "the most files and folders in it", .integer = &options.quota.files,
      .min = 1, .max = INT64_MAX },

    { "driver", "NAME", "bwrap, docker or podman (bwrap)", .string = &options.driver },
    { "image", "NAME", "the root under docker or podman", .string = &options.image },
    { "mount", "SRC[:DST]", "also show a path, read-only", .list = &options.mounts },
    { "mount-rw", "SRC[:DST]", "also show a path, writable", .list = &options.writable_mounts },
    { "proc", NULL, "with --at, leave all of /proc readable", .flag = &options.proc },
    { "ptys", NULL, "let a command without a terminal make pseudo-terminals",
      .flag = &options.ptys },
    { "memory-mb", "N", "the sandbox's memory (1024)", .integer = &options.limits.memory_mb,
      .min = RTS_MIN_MEMORY_MB, .max = RTS_MAX_MEMORY_MB },
    { "cpus", "N", "its share of the CPUs (2)", .number = &options.limits.cpus,
      .max = RTS_MAX_CPUS },
    { "pids", "N", "its processes and threads (256)", .integer = &options.limits.pids,
      .min = RTS_MIN_PIDS, .max = RTS_MAX_PIDS },
    { "open-files", "N", "the open files of each process (4096)",
      .integer = &options.limits.open_files, .min = EXEC_MIN_OPEN_FILES,
      .max = EXEC_MAX_OPEN_FILES },
    { "tmp-mb", "N", "the size of its /tmp (256)", .integer = &options.tmp_mb, .min = 1,
      .max = MIB(16) },
    { "require-cgroup", NULL, "refuse to run under rlimits alone",
      .flag = &options.limits.require_cgroup },
    { "no-rlimits", NULL, "without a cgroup, leave memory and CPU unbounded",
      .flag = &options.limits.no_rlimits },
    { "user", "UID:GID", "when started as root, become this account", .string = &options.user },
    { "run-root", "DIR", "in place of the default runRoot", .string = &options.run_root },

    { "unsandboxed-host-shell", NULL, "run it on the host, with no isolation at all",
      .flag = &options.host_shell },
    { "inherit-all-env", NULL, "give that shell our whole environment",
      .flag = &options.inherit_all_env },

    { "check", NULL, "only apply the rules, and say whether approval is needed",
      .flag = &options.check },
    { "describe", NULL, "print the tool's description, for a model", .flag = &options.describe },
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-exec",
    .usage = "[--root DIR] [OPTION]... -- COMMAND [ARG]...\n"
             "--root DIR [OPTION]... < REQUEST\n--check [OPTION]... < REQUEST\n"
             "--describe [OPTION]...",
    .about = "Run COMMAND in a sandbox that can write only to DIR, and exit with its status.\n"
             "Or check a model's command line, have it approved, and run it. The request is\n"
             "  {\"command\":\"ls -l\"}",
    .options = option_table,
};

static int require(bool ok, const char *otherwise, struct rts_err *err)
{
    return ok ? 0 : rts_fail(err, RTS_USAGE, "%s", otherwise);
}

static bool wants_sandbox(void)
{
    return options.at || options.driver || options.image || options_have_proxy(&options) ||
           options.proc || options.ptys || options.mounts.len || options.writable_mounts.len ||
           str_eq(options.network, "none") || options.limits.memory_mb || options.limits.cpus > 0 ||
           options.limits.pids || options.limits.require_cgroup || options.limits.no_rlimits ||
           options.limits.open_files || options.tmp_mb || options.quota.bytes ||
           options.quota.files;
}

static int check_shell(struct rts_err *err)
{
    if (options.host_shell)
        return require(!wants_sandbox(),
                       "--unsandboxed-host-shell cannot keep a limit, a quota, a mount, a driver "
                       "or a closed network",
                       err);
    bool is_bwrap = str_eq(options.driver ?: "bwrap", "bwrap");
    if (options.inherit_all_env)
        return require(false, "--inherit-all-env is never for a sandbox; use --inherit-env", err);
    if (!is_bwrap && !str_in(options.driver, RTS_DRIVERS))
        return require(false, "--driver takes bwrap, docker or podman", err);
    if (options_have_proxy(&options) && str_eq(options.network, "default"))
        return require(
            false, "--network default would let a command go around --egress or --allow-host", err);
    if (options.egress && options_allow_hosts(&options))
        return require(
            false,
            "takes only one of --egress and --allow-host; add the host to that proxy's config",
            err);
    return require(is_bwrap == !options.image,
                   "--image goes with --driver docker or podman, which need one", err);
}

static int check_variables(struct rts_err *err)
{
    for (const char *const *pair = strv_list(&options.env); *pair; pair++)
        if (**pair == '=' || !strchr(*pair, '='))
            return require(false, "--env takes NAME=VALUE", err);
    for (const char *const *name = strv_list(&options.inherit_env); *name; name++)
        if (!**name || strchr(*name, '='))
            return require(false, "--inherit-env takes only a name", err);
    return 0;
}

static int check_mode(struct rts_err *err)
{
    if (options.check && options.describe)
        return require(false, "takes only one of --check and --describe", err);
    if (options.network && !str_in(options.network, STR_LIST("none", "default")))
        return require(false, "--network takes none or default; for a list of hosts, use --egress",
                       err);
    if (!options.wraps)
        return require(options.root || options.check || options.describe, "needs --root DIR", err);
    if (!options.root && (options.at || options.cwd || options.quota.bytes || options.quota.files))
        return require(false, "--at, --cwd and a quota need --root DIR", err);
    return require(options.argv.len > 0, "needs a command after --", err);
}

static const struct cli_option *find_option(const char *word)
{
    for (const struct cli_option *option = option_table; option->name; option++) {
        const char *tail = str_after(str_after(word, "--"), option->name);
        if (tail && (!*tail || *tail == '='))
            return option;
    }
    return NULL;
}

/* These are about a model's request and its result, which a command after "--" does not have. */
static bool is_for_requests(const char *name)
{
    return str_after(name, "deny") || str_after(name, "waive") || strstr(name, "timeout") ||
           str_after(name, "max-output") ||
           str_in(name, STR_LIST("allow", "allow-exact", "allow-prefix", "allow-regex", "check",
                                 "describe", "unsandboxed-host-shell"));
}

/*
 * Splits argv at "--", unless that is an option's value. This comes before the parsing, because
 * even a mistake in the options is reported differently when a command follows. Returns the name of
 * an option that cannot go with that command, or NULL.
 */
static const char *take_command(char **argv)
{
    const char *misplaced = NULL;
    for (char **word = argv + !!*argv; *word; word++) {
        const struct cli_option *option = find_option(*word);
        if (str_eq(*word, "--")) {
            options.wraps = true;
            options.has_terminal =
                isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO);
            strv_extend(&options.argv, (const char *const *)word + 1);
            *word = NULL;
            return misplaced;
        }
        if (option && is_for_requests(option->name))
            misplaced = option->name;
        if (option && option->value && !strchr(*word, '=') && word[1])
            word++;
    }
    return NULL;
}

int options_parse(int argc, char **argv, const struct options **ret, struct rts_err *err)
{
    *ret = &options;
    const char *misplaced = take_command(argv);
    int r = cli_start(&program, argc, argv, NULL, err);
    if (r == 0 && misplaced)
        return rts_fail(err, RTS_USAGE, "--%s is for a JSON request, not for a command after --",
                        misplaced);
    options.default_timeout_ms = MIN(options.default_timeout_ms, options.max_timeout_ms);
    return r ?: check_mode(err) ?: check_shell(err) ?: check_variables(err)
             ?: rules_validate(&options.rules, err);
}
