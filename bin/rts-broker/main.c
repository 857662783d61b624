/* rts-broker: a sandbox's only way out, and the only sender of model and MCP credentials. */
#include "commands.h"

#include "cli/cli.h"
#include "cli/plan.h"

static struct {
    struct config_options config;
    const char *list_tools, *accept_tools, *digest, *channel;
    bool check, list_models, attached;
} options;

static const struct cli_option option_table[] = {
    CONFIG_OPTIONS(options.config),
    { "check", NULL, "check the config, and print it with its defaults", .flag = &options.check },
    { "list-tools", "SERVER", "print an MCP server's tools as config entries; a name or a URL",
      .string = &options.list_tools },
    { "accept-tools", "SERVER", "pin what that server now says of its tools",
      .string = &options.accept_tools },
    { "digest", "HEX", "accept only the changes that --list-tools gave this digest",
      .string = &options.digest },
    { "channel", "KEY", "for those two, take the servers of this channel",
      .string = &options.channel },
    { "list-models", NULL, "print the names of the endpoint's models",
      .flag = &options.list_models },
    { "attached", NULL, "serve the rts program that started this one", .flag = &options.attached },
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-broker",
    .usage = "[OPTION]... -- COMMAND [ARGUMENT]... < LOADED-TURN\n[OPTION]... --check\n"
             "[OPTION]... --list-tools SERVER\n[OPTION]... --accept-tools SERVER\n"
             "[OPTION]... --list-models",
    .about = "Serve one turn's socket, $RTS_BROKER_SOCKET, while COMMAND runs, as in\n"
             "  rts-state load | rts-broker -- rts-sandbox --worker | rts-state commit",
    .options = option_table,
    .runs_command = true,
};

static int dispatch(const struct strv *command, jv *reply, struct rts_err *err)
{
    const char *server = options.list_tools ?: options.accept_tools;
    if (options.check + options.list_models + !!options.list_tools + !!options.accept_tools +
            (command->len > 0) !=
        1)
        return rts_fail(
            err, RTS_USAGE,
            "needs one of a command, --check, --list-tools, --accept-tools and --list-models");
    if ((options.digest && !options.accept_tools) || (options.channel && !server))
        return rts_fail(
            err, RTS_USAGE,
            "--digest goes with --accept-tools, and --channel with that or --list-tools");
    AUTO_PLAN plan = { 0 };
    enum plan_need need = options.check ? PLAN_AGENT : PLAN_MODEL;
    if (cli_load_plan(&options.config, server ? PLAN_ANY : need, &plan, err) < 0 ||
        (options.channel && plan_take_channel(&plan, options.channel, err) < 0))
        return -1;
    if (options.accept_tools)
        return command_accept_tools(&plan, server, options.digest, reply, err);
    if (options.list_tools)
        return command_list_tools(&plan, options.list_tools, reply, err);
    if (options.list_models)
        return command_list_models(&plan, reply, err);
    if (options.check)
        return command_check(&plan, reply, err);
    return command_wrap(&plan, strv_list(command), reply, err);
}

int main(int argc, char **argv)
{
    struct rts_err err = { 0 };
    AUTO_STRV command = { 0 };
    JV_AUTO reply = jv_invalid();
    int r = cli_start(&program, argc, argv, &command, &err);
    if (r == 0 && options.attached)
        return command.len > 0 ? command_resident(command.items[0])
                               : command_attached(&(bool){ false });
    if (r == 0)
        r = dispatch(&command, &reply, &err);
    return cli_finish(r, reply, &err);
}
