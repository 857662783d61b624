/*
 * The plan: the config file and a turn's request, checked once and turned into one typed struct.
 * Only this folder reads the config as JSON. Every default is filled in and every path is absolute,
 * so the code that uses a plan checks nothing again. A string or a list that is not set is NULL.
 * Everything that a plan points to lasts until plan_free.
 */
#pragma once

#include "base/money.h"
#include "plan/request.h"

/* Where a secret is found. The value itself is never in a plan. */
struct secret {
    enum { SECRET_NONE, SECRET_ENV, SECRET_FILE, SECRET_COMMAND, SECRET_HOST } source;
    const char *where; /* the variable's name, or the file's path */
    const char *const *command;
};

/* A model's or an MCP server's address, and how to get in. */
struct endpoint {
    const char *url, *key_header, *proxy, *ca_file;
    struct secret key, proxy_login;
    bool allows_http;
    const char *const *headers; /* "Name: value", for each request */
    const char *server;         /* an MCP server's name */
    const char *fallback;       /* the name of a fallback's model */
    /* The config's names for `url`, `key` and `allows_http`, for messages. */
    const char *url_setting, *key_setting, *http_setting;
};

struct model {
    const char *name, *api;
    struct endpoint endpoint;
    const char *token_limit_field;
    jv params; /* added to each request as they are */
    const char *const *betas;
    bool uses_oauth, has_vision, can_stream;
    struct price price;
};

enum tool_kind { TOOL_COMMAND, TOOL_HOST, TOOL_MCP, TOOL_DOCS, TOOL_FILES, TOOL_SHELL };

struct tool {
    const char *name;
    enum tool_kind kind;
    const char *const *command; /* of a TOOL_COMMAND */
    const char *remote_name;    /* what an MCP server, or rts-fs, calls it */
    jv spec;                    /* what a worker is told: the name, description and parameters */
};
typedef LIST_OF(struct tool) tool_list;

/* Whether the model is told what the tool's server has said of it, and not what the config says. */
static inline bool tool_is_pinned(const struct tool *tool)
{
    return tool->kind == TOOL_MCP && !json_has(tool->spec, "description");
}

struct sandbox_plan {
    const char *image;
    const char *const *entrypoint;
    int64_t memory_mb, pids, open_files;
    double cpus;
    const char *require; /* "cgroup", "none" or NULL */
};

struct server_variable {
    const char *name, *value; /* the value is NULL if it is a secret */
    struct secret secret;
};

struct mcp_server {
    struct endpoint endpoint; /* which has no URL if there is a command */
    tool_list tools;
    jv address; /* the URL or the command, as the config has it */

    /* A server that speaks stdio, in a sandbox of its own */
    const char *const *command, *const *mounts;
    LIST_OF(struct server_variable) env;
    struct sandbox_plan sandbox;
    jv egress; /* its own "egress" section, or absent */
};

/* All that one broker may do for its worker. */
struct job {
    enum job_kind { JOB_TURN, JOB_PRECHECK, JOB_PI, JOB_EGRESS, JOB_STORE } kind;
    const char *profile;             /* of a JOB_PI */
    const struct mcp_server *server; /* of a JOB_EGRESS that serves one, and not a guest */
    struct model model;
    LIST_OF(struct model) fallbacks;
    tool_list tools;
    LIST_OF(struct mcp_server) servers;
    int64_t max_calls, max_output_tokens, call_timeout_ms;
    int64_t silence_timeout_ms; /* 0 unless answers are streamed */
};

/* The job of a guest's proxy, which has only the egress rules of the guest's channel. */
extern const struct job egress_job;

struct quota_plan {
    const char *per, *window;
    const char *scope;           /* the key in "channels" that has it, or NULL */
    int64_t turns, tokens, cost; /* NO_CAP if it sets none */
    const char *const *only, *const *except;
};
#define NO_CAP INT64_MAX

/* Whether "only" and "except" let the quota apply to this caller. quotas.c */
bool quota_applies(const struct quota_plan *quota, const struct caller *caller);

struct docs_root {
    const char *name, *path;
    int64_t max_file_bytes;
    const char *const *allowed_pages;
};

struct docs_plan {
    LIST_OF(struct docs_root) roots;
    int64_t max_calls;
};

struct files_plan {
    bool enabled, read_only;
    int64_t max_bytes, max_files;
    const char *const *deny, *const *needs_approval;
};

struct shell_plan {
    bool enabled, needs_approval;
    const char *const *allow, *const *allow_exact, *const *allow_regex, *const *deny, *const *waive;
    const char *const *env; /* NAME=VALUE */
    int64_t default_timeout_ms, max_timeout_ms;
    struct sandbox_plan sandbox;
};

struct egress_header {
    const char *name, *prefix;
    struct secret secret;
};

struct egress_rule {
    const char *host, *path_prefix;
    const char *const *methods;
    const char *const *channels; /* NULL if the rule is for the operator's own commands */
    LIST_OF(struct egress_header) headers;
    LIST_OF(int64_t) ports;
    bool allows_http;
};

struct egress_plan {
    const char *const *allow, *const *allow_private;
    LIST_OF(struct egress_rule) rules;
    int64_t max_connections, idle_timeout_ms;
};

struct precheck_plan {
    struct job job;
    const char *runtime;
    int64_t timeout_ms;
    struct sandbox_plan sandbox;
};

/* A question that the operator answers for each turn, with a command or else through the host. */
struct hook_plan {
    bool enabled;
    const char *const *command;
};

struct pi_plan {
    const char *dir; /* partyDir; NULL if the config has no Pi mode */
    LIST_OF(struct job) profiles;
    tool_list tools;
    struct hook_plan memory, effort, compaction;
    const char *memory_visibility, *fixed_effort, *compaction_engine;
    int64_t compaction_timeout_ms, max_compaction_bytes;
    const char *content, *time_zone, *worker_dir;
    int64_t start_timeout_ms, turn_timeout_ms, idle_stop_ms, max_disk_bytes, max_disk_files;
    const char *container_prefix, *channel_label, *profile_label;
    struct sandbox_plan sandbox;
};

struct serve_plan {
    const char *socket, *listen;
    struct secret token;
    const char *certificate_file, *key_file; /* for TLS */
    bool allows_http;
    int64_t spares, max_waiting, runner_turns;
};

enum plan_need {
    PLAN_ANY,    /* without a file in the default place, the defaults serve */
    PLAN_PROMPT, /* the same, but "promptFile" must be readable, as it must for those below */
    PLAN_MODEL,  /* "model" and "modelUrl" must be set */
    PLAN_AGENT,  /* the same, unless the config has neither and is for Pi or prechecks alone */
};

/* Starts as { 0 }. */
struct config_file {
    char *path;
    jv content;
    int64_t uid, gid; /* -1 if it names none */
};

/* Starts as { 0 }. */
struct plan {
    struct turn_request request; /* empty until plan_take_request */

    /* The sealed agent */
    struct job job;
    struct span prompt; /* with what the model must know about the docs tools */
    const char *time_zone, *worker_root;
    int64_t turn_timeout_ms, max_context_bytes, max_notes_per_speaker, max_exchanges;
    struct sandbox_plan sandbox;
    struct docs_plan docs;
    struct files_plan files;
    struct shell_plan shell;

    /* Who gets a turn */
    LIST_OF(struct quota_plan) quotas;
    const char *quota_zone;
    int64_t max_concurrent_turns; /* 0 is no limit */
    int64_t max_waiting_per_channel, max_waiting_per_guest;
    const char *const *initial_channels;
    struct hook_plan screen;
    int64_t transcript_days; /* 0 if no transcripts are written */

    /* This machine */
    const char *run_root, *workspace_root, *state_file, *audit_log, *ca_file, *driver;

    struct secret database; /* if it is set, the store is PostgreSQL */
    int64_t lease_ms;

    struct egress_plan egress;
    struct precheck_plan precheck;
    struct pi_plan pi;
    struct serve_plan serve;

    /* Private to this folder. */
    struct config_file file; /* as it was written */
    enum plan_need need;
    int64_t least_context_bytes;
    jv config; /* checked, and with the overrides of the request's channel */
    jv kept;   /* with `allocations`, all that the members above point into */
    struct strv allocations;
};

void plan_free(struct plan *plan);
#define AUTO_PLAN CLEANUP(plan_free) struct plan

/* Whether the store is a database, which other machines may be using too. */
static inline bool plan_is_shared(const struct plan *plan)
{
    return plan->database.source != SECRET_NONE;
}

/* Whether the host sees the reply while it is written. A reply is screened before any is shown. */
static inline bool plan_shows_drafts(const struct plan *plan)
{
    return plan->request.streams && !plan->screen.enabled;
}

/* Keeps `value` until plan_free, and lends it back. */
jv plan_keep_take(struct plan *plan, jv value);

/* Loading takes two steps, so that root can be given up between them: load.c */

void config_file_free(struct config_file *file);

/* Reads the file at `path`, or at the default place if that is NULL. It opens nothing else. */
MUST_CHECK int config_file_read(const char *path, enum plan_need need, struct config_file *ret,
                                struct rts_err *err);

/* rts-serve also runs on a config without "serve", with that section's defaults. serve.c */
void config_file_add_serve(struct config_file *file);

/* Checks all of the config, and looks at the files and directories that it names. */
MUST_CHECK int plan_make(const struct config_file *file, enum plan_need need, struct plan *ret,
                         struct rts_err *err);

/*
 * A plan that can take a channel or a request, while `usual`, which must outlive it, stays as it
 * is.
 */
struct plan plan_borrow(const struct plan *usual);

/* Applies a channel's overrides to a plan that has none yet, and offers the tools that it has. */
MUST_CHECK int plan_take_channel(struct plan *plan, const char *channel, struct rts_err *err);

/* Fails as bad_config unless the tools fit in a request, with these of MCP servers among them. */
MUST_CHECK int plan_check_tools_fit(const struct plan *plan, jv servers, size_t *ret_bytes,
                                    struct rts_err *err);

/* Whether "channels" has an entry for this one. */
bool plan_differs_in(const struct plan *plan, const char *channel);

/* plan_take_channel for a checked request, from which it sets plan->request. */
MUST_CHECK int plan_take_request(struct plan *plan, jv request, struct rts_err *err);

/* Calls `visit` with the plan that each entry of "channels" makes. channels.c */
typedef int plan_visit_fn(const struct plan *plan, struct rts_err *err);
MUST_CHECK int plan_each_override(const struct plan *plan, plan_visit_fn *visit,
                                  struct rts_err *err);

/* Channels outlast the config's "pi". If their usual directory exists, this adds Pi's defaults. */
MUST_CHECK int plan_find_pi(struct plan *plan, struct rts_err *err);

/* The config with its defaults, to be printed or given to another program. Lent. */
static inline jv plan_config(const struct plan *plan)
{
    return plan->config;
}

/* The run directory to use without a config. The caller frees *ret. places.c */
MUST_CHECK int plan_default_run_root(char **ret, struct rts_err *err);

/* What a broker is told: jobs.c */

/* Only the part of the plan that `job` needs, as a message for plan_import. */
jv plan_export(const struct plan *plan, const struct job *job);

/* The message comes from another of our programs, and is not checked again. */
const struct job *plan_import(jv message, int image_file, struct plan *ret);

/* The job of a Pi profile, or NULL. */
const struct job *plan_find_profile(const struct plan *plan, const char *name);

/* Appends the environment variables that hold the job's secrets, or with NULL, any secret. */
void plan_secret_variables(const struct plan *plan, const struct job *job, struct strv *into);

/* Appends those that a sealed turn may need in some channel. */
void plan_turn_variables(const struct plan *plan, struct strv *into);

/* Visits the program of every tool, hook and secret. A failure gains its place in the config. */
typedef int plan_command_fn(const char *program, struct rts_err *err);
MUST_CHECK int plan_each_command(const struct plan *plan, plan_command_fn *visit,
                                 struct rts_err *err);

/* The operator's prompt. Absent if that is the default, or pi.content takes its place. Lent. */
jv plan_pi_prompt(const struct plan *plan);

/*
 * Warns of each of the sealed agent's keys that the operator may expect Pi to follow. pi_unused.c
 */
void plan_warn_of_unused_by_pi(const struct plan *plan, struct rts_err *err);

/* Egress rules: egress.c */

/* Whether a rule could have this as its "host". */
bool egress_is_host(const char *text);

/* Makes the plan of a proxy that has no config but this "egress" section, and so no audit log. */
MUST_CHECK int plan_make_proxy(jv section, struct plan *ret, struct rts_err *err);

/* Headers that frame a message or concern one hop. The proxy never passes them on. */
bool egress_is_hop_header(const char *name);

/* The name of the rule's first header whose secret comes from the host, or NULL. */
const char *egress_rule_asks_host(const struct egress_rule *rule);

/* Warns of each rule that gives a secret away more freely than its author may think. */
void egress_warn_of_rules(const struct plan *plan, struct rts_err *err);

/* Whether a rule is for `channel`, which is NULL for the operator's own commands. */
bool egress_rule_is_for(const struct egress_rule *rule, const char *channel);

/* MCP servers: servers.c */

/* Whether the job has a server that runs in a sandbox, and whether it has a tool that is pinned. */
bool job_has_commands(const struct job *job);
bool job_has_pins(const struct job *job);
bool server_has_pins(const struct mcp_server *server);

/* The server of this name in `job`, or NULL. */
const struct mcp_server *job_find_server(const struct job *job, const char *name);

/*
 * Limits the precheck's servers to those that a request asks for. Only a request from a host may
 * bring a server or a token of its own.
 */
MUST_CHECK int plan_narrow_precheck(struct plan *plan, jv servers, bool from_host,
                                    struct rts_err *err);

/* Makes the server at `url` the sealed agent's only one, for listing its tools. */
MUST_CHECK int plan_use_server(struct plan *plan, const char *url, struct rts_err *err);

/* Checks a tool that a server has listed, as an entry of the config would be checked. */
MUST_CHECK int plan_check_mcp_tool(jv *entry, struct rts_err *err);
