/*
 * The one config file. A loaded config is a JSON object that has been checked in full, with every
 * default filled in and every path absolute, so its users read it without further checks.
 */
#pragma once

#include "json/json.h"

struct config_options {
    const char *path, *user;
};

/* The rows for a program's option table. */
/* clang-format off */
#define CONFIG_OPTIONS(options) \
    { "config", "FILE", "read FILE, not $RTS_CONFIG or ~/.config/rts/config.json", \
      .string = &(options).path }, \
    { "user", "UID:GID", "when started as root, become this account", .string = &(options).user }
/* clang-format on */

enum config_need {
    CONFIG_ANY,   /* without a file in the default place, the defaults serve */
    CONFIG_MODEL, /* "model" and "modelUrl" must be set */
    CONFIG_AGENT, /* the same, unless it has neither and is for Pi mode alone */
};

/* Reads the file, gives up root, and only then looks at anything that the file names. */
MUST_CHECK int config_load(const struct config_options *options, enum config_need need, jv *ret,
                           struct rts_err *err);

/*
 * For upkeep. Channels outlast the config's "pi", so where it has none but the usual pi.partyDir
 * exists, this adds one with the defaults.
 */
MUST_CHECK int config_find_pi(jv *config, struct rts_err *err);

/* Appends the name of each environment variable that the config says holds a secret. */
void config_secret_variables(jv config, struct strv *into);

/* A server of a precheck's or of Pi's, under the keys that an entry of "mcp" has. */
jv config_server_as_mcp(jv server);
