/* rts-state: routing, notes and history, and the first and last steps of a turn by hand. */
#include "commands.h"

#include "cli/cli.h"
#include "config/config.h"
#include "state/routing.h"
#include "turn/turn.h"

static struct {
    struct config_options config;
} options;

static const struct cli_option option_table[] = {
    CONFIG_OPTIONS(options.config),
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-state",
    .usage = "[OPTION]... COMMAND [CHANNEL]",
    .about = "Commands:\n"
             "  on CHANNEL              sandbox the channel\n"
             "  off CHANNEL             stop sandboxing it; its notes stay\n"
             "  status CHANNEL          say whether it is sandboxed\n"
             "  list                    list the sandboxed channels\n"
             "  notes CHANNEL           print its notes\n"
             "  history CHANNEL         print its recent exchanges\n"
             "  fresh CHANNEL           clear its history; its notes stay\n"
             "  gc                      remove what killed turns left behind\n"
             "  admit                   route the message on stdin\n"
             "  load                    add the channel's state to the request on stdin\n"
             "  commit                  save the finished turn on stdin and print its reply",
    .options = option_table,
    .max_operands = 2,
};

static const struct command {
    const char *name;
    command_fn *run;
    bool takes_channel;
    size_t stdin_bytes; /* 0 if it does not read stdin */
} commands[] = {
    { "on", command_on, .takes_channel = true },
    { "off", command_off, .takes_channel = true },
    { "status", command_status, .takes_channel = true },
    { "list", command_list },
    { "notes", command_notes, .takes_channel = true },
    { "history", command_history, .takes_channel = true },
    { "fresh", command_fresh, .takes_channel = true },
    { "gc", command_gc },
    { "admit", command_admit, .stdin_bytes = RTS_MAX_ENVELOPE_BYTES },
    { "load", command_load, .stdin_bytes = RTS_MAX_REQUEST_BYTES },
    { "commit", command_commit, .stdin_bytes = RTS_MAX_ENVELOPE_BYTES },
};

static int find_command(const struct strv *operands, const struct command **ret,
                        struct rts_err *err)
{
    if (operands->len == 0)
        return rts_fail(err, RTS_USAGE, "needs a command");
    for (const struct command *c = commands; c < commands + ARRAY_LEN(commands); c++) {
        if (!str_eq(operands->items[0], c->name))
            continue;
        if ((operands->len == 2) != c->takes_channel)
            return rts_fail(err, RTS_USAGE, "%s %s", c->name,
                            c->takes_channel ? "needs a channel" : "takes no channel");
        *ret = c;
        return 0;
    }
    return rts_fail(err, RTS_USAGE, "unknown command \"%.64s\"", operands->items[0]);
}

static int check_channel(const char *channel, struct rts_err *err)
{
    JV_AUTO key = json_from_str(channel);
    if (!str_eq(json_str(key), channel))
        return rts_fail(err, RTS_BAD_REQUEST, "channel: is not UTF-8");
    return channel_refine(&key, err) < 0 ? rts_context(err, "channel") : 0;
}

static int dispatch(const struct strv *operands, jv *reply, struct rts_err *err)
{
    const struct command *command;
    JV_AUTO config = jv_invalid();
    JV_AUTO input = jv_invalid();
    if (find_command(operands, &command, err) < 0 ||
        config_load(&options.config, CONFIG_ANY, &config, err) < 0 ||
        (command->takes_channel && check_channel(operands->items[1], err) < 0) ||
        (command->stdin_bytes && cli_read_request(command->stdin_bytes, &input, err) < 0))
        return -1;
    if (turn_is_settled(input)) {
        json_replace_take(reply, json_take(&input));
        return 0;
    }

    struct call call = { config, command->takes_channel ? operands->items[1] : NULL, input };
    JV_AUTO result = JSON_OBJECT_OF("ok", jv_true());
    if (command->run(&call, &result, err) < 0)
        return -1;
    json_replace_take(reply, json_take(&result));
    return 0;
}

int main(int argc, char **argv)
{
    struct rts_err err = { 0 };
    AUTO_STRV operands = { 0 };
    JV_AUTO reply = jv_invalid();
    int r = cli_start(&program, argc, argv, &operands, &err);
    if (r == 0)
        r = dispatch(&operands, &reply, &err);
    return cli_finish(r, reply, &err);
}
