/* The config's "pi" section. Its names and ranges are those of pi-roundtable-sandbox's Pi mode. */
#include "plan/keys.h"

#include "base/file.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MAX_NAME_CHARS = 100, MAX_TOOL_NAME_CHARS = 128, MAX_TIMEOUT_MS = 600000 };
enum { USUAL_COMPACTION_TIMEOUT_MS = 120000 };

static int refine_container_prefix(jv *value, struct rts_err *err)
{
    const char *prefix = json_str(*value);
    return field_require(strchr(ALPHABET_LOWER ALPHABET_DIGITS, *prefix) &&
                             !prefix[strspn(prefix, ALPHABET_LOWER ALPHABET_DIGITS "_.-")],
                         "must be a-z, 0-9, _, . and -, starting with a letter or a digit", err);
}

/* A sweep removes containers by our own labels, so a channel's key must never become one. */
static int refine_label(jv *value, struct rts_err *err)
{
    return config_refine_dotted_word(value, err)
               ?: field_require(!str_after(json_str(*value), "rts."),
                                "must not start with \"rts.\"", err);
}

/* clang-format off */
#define WORD(limit) F_STRING, .min = 1, .max = (limit), .refine = config_refine_word
#define DOTTED_WORD(limit) F_STRING, .min = 1, .max = (limit), .refine = config_refine_dotted_word
#define HOOK { "command", F_ARRAY, .refine = config_refine_command }, { "host", F_BOOL }
/* clang-format on */

static const struct field server_name = { NULL, WORD(MAX_NAME_CHARS) };
static const struct field beta = { NULL, DOTTED_WORD(MAX_NAME_CHARS) };

static const struct field profile_keys[] = {
    { "model", F_STRING, .required = true, .max = RTS_MAX_ID_CHARS,
      .refine = config_refine_not_blank },
    { "mcp", F_ARRAY, .item = &server_name, .fallback = "[]" },
    { 0 },
};
static const struct field profile = { .type = F_OBJECT, .fields = profile_keys };

static int refine_profiles(jv *profiles, struct rts_err *err)
{
    static const struct field name = { "a profile's name", DOTTED_WORD(MAX_NAME_CHARS) };
    JV_AUTO checked = jv_invalid();
    JSON_EACH(it, *profiles)
        if (field_check(it.key, &name, &checked, err) < 0)
            return -1;
    return 0;
}

static const struct field tool_keys[] = {
    { "name", WORD(MAX_TOOL_NAME_CHARS), .required = true },
    { "description", F_TEXT },
    { "parameters", F_OBJECT, .fallback = CONFIG_NO_PARAMETERS,
      .refine = config_refine_parameters },
    HOOK,
    { 0 },
};
static const struct field tool = {
    .type = F_OBJECT,
    .fields = tool_keys,
    .refine = config_refine_answerer,
};

static const struct field memory_keys[] = {
    HOOK,
    { "visibility", F_STRING, .choices = STR_LIST("private", "shared"), .fallback = "\"private\"" },
    { 0 },
};

static const struct field level = { .type = F_STRING, .choices = RTS_PI_EFFORTS };

static int refine_effort(jv *value, struct rts_err *err)
{
    static const struct field judge_keys[] = { HOOK, { 0 } };
    static const struct field judge = {
        .type = F_OBJECT,
        .fields = judge_keys,
        .refine = config_refine_answerer,
    };
    return field_check(*value, json_kind(*value) == JSON_OBJECT ? &judge : &level, value, err);
}

static const struct field compaction_keys[] = {
    { "engine", F_STRING, .required = true, .max = RTS_MAX_ID_CHARS,
      .refine = config_refine_not_blank },
    HOOK,
    { "timeoutMs", F_INT, .min = 1, .max = MAX_TIMEOUT_MS / 2 },
    { "maxRequestBytes", F_INT, .min = 1, .max = MIB(96), .fallback = "33554432" },
    { 0 },
};

static const struct field limits[] = { CONFIG_LIMITS(1536, 256), { 0 } };

/* Bun starts under no rlimit on memory, so only a cgroup can bound it. */
static int refine_limits(jv *value, struct rts_err *err)
{
    (void)err;
    if (!json_has(*value, "require"))
        json_set(value, "require", "cgroup");
    return 0;
}

const struct field config_pi_keys[] = {
    /* The model */
    { "profiles", F_OBJECT, .item = &profile, .fallback = "{}", .refine = refine_profiles },
    { "upstream", F_STRING, .fallback = "\"https://api.anthropic.com\"",
      .refine = config_refine_url },
    { "apiKey", F_ANY, .refine = config_refine_secret },
    { "oauthToken", F_ANY, .refine = config_refine_secret },
    { "betas", F_ARRAY, .max = 64, .item = &beta, .fallback = "[]" },

    /* The agent */
    { "tools", F_ARRAY, .max = RTS_MAX_TOOLS, .item = &tool, .fallback = "[]",
      .refine = config_refine_unique },
    { "mcp", F_ARRAY, .item = &config_mcp_server, .fallback = "[]",
      .refine = config_refine_servers },
    { "allowHttpMcp", F_BOOL, .fallback = "false" },
    { "memory", F_OBJECT, .fields = memory_keys, .refine = config_refine_answerer },
    { "effort", F_ANY, .fallback = "\"medium\"", .refine = refine_effort },
    { "compaction", F_OBJECT, .fields = compaction_keys, .refine = config_refine_answerer },
    { "content", F_STRING, .refine = config_refine_path },
    { "timeZone", F_STRING, .refine = config_refine_time_zone },

    /* Budgets */
    { "startTimeoutMs", F_INT, .min = 1000, .max = MAX_TIMEOUT_MS, .fallback = "90000" },
    { "turnTimeoutMs", F_INT, .min = 1000, .max = MAX_TIMEOUT_MS, .fallback = "600000" },
    { "idleStopMs", F_INT, .max = INT32_MAX, .fallback = "900000" },
    { "silenceTimeoutMs", F_INT, .min = 100, .max = MAX_TIMEOUT_MS, .fallback = "120000" },
    { "maxCalls", F_INT, .min = 1, .max = 1000, .fallback = "128" },
    { "maxOutputTokens", F_INT, .min = 1025, .max = 200000, .fallback = "128000" },

    /* The disk */
    { "partyDir", F_STRING, .refine = config_refine_path },
    { "maxDiskBytes", F_INT, .fallback = "2147483648" },
    { "maxDiskFiles", F_INT, .fallback = "20000" },

    /* The sandbox */
    { "workerDir", F_STRING, .refine = config_refine_path },
    { "image", F_STRING, .refine = config_refine_image },
    { "entrypoint", F_ARRAY, .refine = config_refine_entrypoint },
    { "limits", F_OBJECT, .fields = limits, .fallback = "{}", .refine = refine_limits },
    { "containerPrefix", F_STRING, .min = 1, .max = 60, .fallback = "\"roundtable-sandbox\"",
      .refine = refine_container_prefix },
    { "labelChannel", F_STRING, .min = 1, .max = MAX_NAME_CHARS,
      .fallback = "\"roundtable.sandbox.channel\"", .refine = refine_label },
    { "labelProfile", F_STRING, .min = 1, .max = MAX_NAME_CHARS,
      .fallback = "\"roundtable.sandbox.profile\"", .refine = refine_label },
    { 0 },
};

static int check_servers_exist(jv pi, struct rts_err *err)
{
    JSON_EACH(each, json_peek(pi, "profiles"))
        JSON_EACH(name, json_peek(each.value, "mcp"))
            if (!jv_is_valid(json_find(json_peek(pi, "mcp"), "name", json_str(name.value))))
                return rts_fail(err, RTS_BAD_CONFIG,
                                "pi.profiles.%s.mcp: names \"%s\", which is not in pi.mcp",
                                json_str(each.key), json_str(name.value));
    return 0;
}

/* If the compactor fails, Pi's own summary still needs time to run. */
static int settle_compaction(jv *pi, struct rts_err *err)
{
    if (!json_has(*pi, "compaction"))
        return 0;
    JV_AUTO compaction = jv_copy(json_peek(*pi, "compaction"));
    int64_t turn_ms = json_get_int(*pi, "turnTimeoutMs", 0);
    int64_t ms =
        json_get_int(compaction, "timeoutMs", MIN(turn_ms / 3, USUAL_COMPACTION_TIMEOUT_MS));
    if (ms > turn_ms / 2)
        return rts_fail(
            err, RTS_BAD_CONFIG,
            "pi.compaction.timeoutMs: may be at most half of pi.turnTimeoutMs, %" PRId64,
            turn_ms / 2);
    json_set(&compaction, "timeoutMs", ms);
    json_set(pi, "compaction", compaction);
    return 0;
}

static char *usual_party_dir(jv config)
{
    return xasprintf("%s-pi", json_get_str(config, "workspaceRoot"));
}

/* Workers write beneath it, and each of the others is trusted or holds other guests' data. */
static int settle_party_dir(jv config, jv *pi, struct rts_err *err)
{
    AUTO_FREE char *usual = usual_party_dir(config);
    AUTO_FREE char *dir = path_resolve(json_get_str(*pi, "partyDir") ?: usual);
    for (const char *const *key = STR_LIST("runRoot", "workspaceRoot", "stateFile"); *key; key++)
        if (path_within(dir, json_get_str(config, *key)) ||
            path_within(json_get_str(config, *key), dir))
            return rts_fail(err, RTS_BAD_CONFIG,
                            "pi.partyDir and %s must not be equal, or one inside the other", *key);
    json_set(pi, "partyDir", dir);
    return config_check_private(dir, "pi.partyDir", err);
}

int config_settle_pi(jv *config, struct rts_err *err)
{
    if (!json_has(*config, "pi"))
        return 0;
    JV_AUTO pi = jv_copy(json_peek(*config, "pi"));
    if (json_has(pi, "apiKey") && json_has(pi, "oauthToken"))
        return rts_fail(err, RTS_BAD_CONFIG,
                        "pi: has both \"apiKey\" and \"oauthToken\"; keep one");
    if (check_servers_exist(pi, err) < 0 || settle_compaction(&pi, err) < 0 ||
        settle_party_dir(*config, &pi, err) < 0)
        return -1;
    if (!json_has(pi, "timeZone"))
        json_set(&pi, "timeZone", json_peek(*config, "timeZone"));
    json_set(config, "pi", pi);
    return 0;
}

int config_find_pi(jv *config, struct rts_err *err)
{
    AUTO_FREE char *usual = usual_party_dir(*config);
    if (json_has(*config, "pi") || access(usual, F_OK) < 0)
        return 0;
    JV_AUTO pi = jv_object();
    if (fields_check(pi, config_pi_keys, &pi, err) < 0)
        return -1;
    json_set(config, "pi", pi);
    return config_settle_pi(config, err);
}
