/*
 * Owns a guest's proxy, as a broker's monitor does: egress-owner CHANNEL
 * Prints the socket's path, and releases the proxy on SIGTERM.
 */
#include "broker/egress.h"
#include "cli/cli.h"
#include "config/config.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static const struct cli_option none[] = { { 0 } };
    static const struct cli_program program = { "egress-owner", .options = none,
                                                .max_operands = 1 };
    struct rts_err err = { 0 };
    AUTO_STRV operands = { 0 };
    JV_AUTO config = jv_invalid();
    if (cli_start(&program, argc, argv, &operands, &err) != 0 ||
        config_load(&(struct config_options){ 0 }, CONFIG_ANY, &config, &err) < 0)
        return cli_finish(-1, jv_invalid(), &err);

    JV_AUTO speaker = JSON_OBJECT_OF("id", "42", "principalId", "p1");
    JV_AUTO caller = JSON_OBJECT_OF("channel", strv_list(&operands)[0], "speaker", speaker);
    AUTO_EGRESS egress = { 0 };
    if (egress_start(config, caller, "t1", deadline_in(600000), &egress, &err) < 0)
        return cli_finish(-1, jv_invalid(), &err);
    dprintf(STDOUT_FILENO, "%s\n", egress.socket_path);
    return wait_until(NO_DEADLINE) != -ECANCELED;
}
