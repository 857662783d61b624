/* The pieces from which the config's tables are built. Private to this folder. */
#pragma once

#include "plan/plan.h"

extern const struct field config_keys[];
extern const struct field config_tool, config_quota, config_price;

int config_refine_prompt(jv *value, struct rts_err *err);

/*
 * Checks `written`, which is the file's content or a channel's version of it, and resolves it:
 * load.c
 */
MUST_CHECK int config_apply(struct plan *plan, jv written, struct rts_err *err);

/* The rows for a model, at the top of the config and in a fallback: models.c */
/* clang-format off */
#define CONFIG_MODEL_KEYS(are_required) \
    { "model", F_STRING, are_required, .max = RTS_MAX_ID_CHARS, \
      .refine = config_refine_not_blank }, \
    { "modelUrl", F_STRING, are_required, .refine = config_refine_url }, \
    { "modelApi", F_STRING, .choices = STR_LIST("openai-chat", "anthropic", "openai-responses"), \
      .fallback = "\"openai-chat\"" }, \
    { "apiKey", F_ANY, .refine = config_refine_secret }, \
    { "apiKeyHeader", F_STRING, .refine = config_refine_header_name }, \
    { "tokenLimitField", F_STRING, .choices = STR_LIST("max_tokens", "max_completion_tokens"), \
      .fallback = "\"max_tokens\"" }, \
    { "modelParams", F_OBJECT }, \
    { "vision", F_BOOL, .fallback = "false" }, \
    { "streaming", F_BOOL, .fallback = "true" }, \
    { "proxy", F_STRING, .refine = config_refine_url }, \
    { "proxyAuth", F_ANY, .refine = config_refine_secret }, \
    { "caFile", F_STRING, .refine = config_refine_readable }, \
    { "allowHttp", F_BOOL, .fallback = "false" }
/* clang-format on */
extern const struct field config_fallback;
int config_refine_model(jv *section, struct rts_err *err);

/* The "channels" section: channels.c */
MUST_CHECK int config_check_channels(jv section, struct rts_err *err);
/* The key of that section which applies to `channel`, or NULL. parts.c */
const char *config_find_override(jv config, const char *channel);

/* The "precheck" section: precheck.c */
extern const struct field config_precheck_keys[];
MUST_CHECK int config_narrow_precheck(jv *config, jv servers, bool from_host, struct rts_err *err);
/* The "pi" section. Once the places are settled, so is what depends on other keys: pi.c */
extern const struct field config_pi_keys[];
MUST_CHECK int config_settle_pi(jv *config, struct rts_err *err);
MUST_CHECK int config_find_pi(jv *config, struct rts_err *err);

/* A tool's schema, and an object with either "command" or "host":true: tools.c */
int config_refine_parameters(jv *schema, struct rts_err *err);
int config_refine_answerer(jv *value, struct rts_err *err);
#define CONFIG_NO_PARAMETERS "{\"type\":\"object\",\"properties\":{}}"
/* clang-format off */
#define CONFIG_TOOL_KEYS \
    { "name", F_STRING, .required = true, .refine = config_refine_name }, \
    { "description", F_TEXT, .required = true }, \
    { "parameters", F_OBJECT, .fallback = CONFIG_NO_PARAMETERS, .refine = config_refine_parameters }, \
    { "maxResultBytes", F_INT, .min = 1, .max = RTS_MAX_CONTEXT_JSON_BYTES }
/* clang-format on */

/*
 * A list of MCP servers, in any section; and the sealed agent's, whose names a model gets:
 * servers.c
 */
int config_refine_servers(jv *value, struct rts_err *err);
int config_refine_sealed_servers(jv *value, struct rts_err *err);
extern const struct field config_mcp_server;
/* What takes the whole config to judge, once its places are settled. */
MUST_CHECK int config_check_servers(const struct plan *plan, struct rts_err *err);

/* The "bot" section: bot.c */
extern const struct field config_bot_keys[];

/* The "serve" section. Its socket is in runRoot by default: serve.c */
extern const struct field config_serve_keys[];
MUST_CHECK int config_settle_serve(jv *config, struct rts_err *err);

/* The "egress" section: egress.c */
extern const struct field config_egress_keys[];
/* An object whose keys are names of headers that an operator may set. */
int config_refine_headers(jv *headers, struct rts_err *err);

/* The "docs", "files" and "shell" sections: guest_tools.c */
extern const struct field config_docs_keys[], config_files_keys[], config_shell_keys[];
/* The "limits" of a sandbox that rts-exec makes. */
extern const struct field config_exec_limits[];
/* What takes the whole config to judge, once its places are settled. */
MUST_CHECK int config_check_guest_tools(const struct plan *plan, struct rts_err *err);

/* Field refinements: values.c */

/* Absolute or starting with "~/"; made absolute. */
int config_refine_path(jv *value, struct rts_err *err);
/* The same, for a file that must be readable now. */
int config_refine_readable(jv *value, struct rts_err *err);
/* Only its outline. What a URL means is decided by the program that uses it, with libcurl. */
int config_refine_url(jv *value, struct rts_err *err);
/* [a-z][a-z0-9_]{0,47} */
int config_refine_name(jv *value, struct rts_err *err);
/* [A-Za-z0-9_-]+, which Anthropic's API takes as a tool's name; and the same with dots. */
int config_refine_word(jv *value, struct rts_err *err);
int config_refine_dotted_word(jv *value, struct rts_err *err);
/* An array of objects whose "name"s all differ. */
int config_refine_unique(jv *value, struct rts_err *err);
/* An argv for the host, and one for inside a sandbox. */
int config_refine_command(jv *value, struct rts_err *err);
int config_refine_entrypoint(jv *value, struct rts_err *err);
int config_refine_image(jv *value, struct rts_err *err);
int config_refine_header_name(jv *value, struct rts_err *err);
int config_refine_positive(jv *value, struct rts_err *err);
int config_refine_not_blank(jv *value, struct rts_err *err);
/* One of {"env"}, {"file"}, {"command"} and {"host":true}. */
int config_refine_secret(jv *value, struct rts_err *err);
/* The same, but for {"host":true}. */
int config_refine_own_secret(jv *value, struct rts_err *err);

/* An object whose keys are names of environment variables. */
int config_refine_variables(jv *value, struct rts_err *err);

/* Appends the variable ("env") or the path ("file") of each secret in `value`, at any depth. */
void config_find_secrets(jv value, const char *source, struct strv *into);

/* The rows of a "limits" object with these defaults. */
/* clang-format off */
#define CONFIG_LIMITS(memory_mb, pids) \
    { "memoryMb", F_INT, .min = RTS_MIN_MEMORY_MB, .max = RTS_MAX_MEMORY_MB, \
      .fallback = #memory_mb }, \
    { "cpus", F_NUMBER, .max = RTS_MAX_CPUS, .fallback = "1", \
      .refine = config_refine_positive }, \
    { "pids", F_INT, .min = RTS_MIN_PIDS, .max = RTS_MAX_PIDS, .fallback = #pids }, \
    { "require", F_STRING, .choices = STR_LIST("cgroup", "none") }
/* clang-format on */

/*
 * A call reserves a token for each byte of its request. Lowers "maxContextBytes" to half of what
 * the smallest quota allows, so that a long history cannot lock a channel out for good: quotas.c
 */
void config_fit_context_to_quotas(struct plan *plan);
MUST_CHECK int config_check_quotas(const struct plan *plan, struct rts_err *err);

/* Fills in and checks "runRoot", "workspaceRoot" and "stateFile": places.c */
MUST_CHECK int config_settle_places(jv *config, struct rts_err *err);
/* Appends the paths that no sandbox may see: those three, the config, the audit log and secrets. */
void config_private_paths(const struct plan *plan, struct strv *into);
/* The directory that `key` names must be private, if it exists. */
MUST_CHECK int config_check_private(const char *path, const char *key, struct rts_err *err);
