/* Finds, reads and checks the config file. The operator is trusted, but their typing is not. */
#include "base/file.h"
#include "base/text.h"
#include "conversation/chat.h"
#include "plan/keys.h"
#include "plan/offer.h"
#include "plan/resolve.h"

static char *default_path(void)
{
    AUTO_FREE char *base = path_xdg_place("XDG_CONFIG_HOME", ".config");
    return xasprintf("%s/rts/config.json", base ?: "/.config");
}

/* No shell expands the ~ of --config=~/x, or of a variable in a service's unit. */
static char *named_path(const char *named)
{
    char *in_home = path_in_home(named);
    return in_home ?: xstrdup(named);
}

static int read_file(const char *path, bool may_be_absent, jv *ret, struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    int r = file_read(path, RTS_MAX_CONFIG_BYTES, NO_DEADLINE, &text);
    if (r == -ENOENT && may_be_absent)
        buf_add_str(&text, "{}");
    else if (r == -ENOENT)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "no such file; write one with \"model\" and \"modelUrl\" as in "
                        "rts-config(5), or name yours with --config");
    else if (r < 0 && r != -EFBIG) /* json_parse names the limit */
        return rts_fail_errno(err, r, RTS_BAD_CONFIG, "cannot be read");
    struct json_bounds bounds = { RTS_MAX_CONFIG_BYTES, .max_depth = RTS_MAX_CONFIG_DEPTH };
    return json_parse_file(&text, &bounds, ret, err);
}

int config_file_read(const char *path, enum plan_need need, struct config_file *ret,
                     struct rts_err *err)
{
    /* These two keys are all that root looks at. */
    static const struct field keys[] = {
        { "uid", F_INT, .min = 1, .max = RTS_MAX_ACCOUNT_ID },
        { "gid", F_INT, .min = 1, .max = RTS_MAX_ACCOUNT_ID },
        { 0 },
    };
    static const struct field account = { .type = F_OBJECT, .open = true, .fields = keys };
    const char *named = path ?: getenv("RTS_CONFIG");
    bool is_default = !named || !*named;
    JV_AUTO ids = jv_invalid();
    ret->path = is_default ? default_path() : named_path(named);
    if (read_file(ret->path, is_default && need < PLAN_MODEL, &ret->content, err) < 0 ||
        field_check(ret->content, &account, &ids, err) < 0)
        return rts_blame(err, RTS_BAD_CONFIG, "%s", ret->path);
    ret->uid = json_get_int(ids, "uid", -1);
    ret->gid = json_get_int(ids, "gid", -1);
    return 0;
}

static int check_has_model(jv config, enum plan_need need, struct rts_err *err)
{
    bool has_other_use = json_has(config, "precheck") || json_has(config, "egress") ||
                         json_len(json_peek(json_peek(config, "pi"), "profiles")) > 0;
    bool names_model = json_has(config, "model") || json_has(config, "modelUrl");
    bool needs_model =
        need == PLAN_MODEL || (need == PLAN_AGENT && (names_model || !has_other_use));
    for (const char *const *key = STR_LIST("model", "modelUrl"); *key; key++)
        if (needs_model && !json_has(config, *key))
            return rts_fail(err, RTS_BAD_CONFIG, "%s: is missing, and a turn needs it", *key);
    return 0;
}

int plan_check_tools_fit(const struct plan *plan, jv servers, size_t *ret_bytes,
                         struct rts_err *err)
{
    JV_AUTO tools = offer_tool_specs(plan->job.tools);
    JV_AUTO functions = chat_functions(tools, servers);
    size_t size = json_size(functions);
    if (json_len(functions) > RTS_MAX_TOOLS || size > RTS_MAX_TOOLS_JSON_BYTES)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "tools: with the built-in and MCP ones there are %zu, taking %zu bytes; "
                        "the limits are %d and %ld",
                        json_len(functions), size, RTS_MAX_TOOLS, RTS_MAX_TOOLS_JSON_BYTES);
    size_t needed = size + json_text_size(plan->prompt) + RTS_MIN_MESSAGE_ROOM_BYTES;
    if (needed > (size_t)plan->max_context_bytes)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "maxContextBytes: the prompt, the tools and a short message need %zu",
                        needed);
    *ret_bytes = needed;
    return 0;
}

/* Finds what would make the worker fail, or the broker refuse it, on every turn. */
static int check_turn_fits(struct plan *plan, struct rts_err *err)
{
    JV_AUTO servers = offer_server_specs(&plan->job);
    size_t needed;
    if (plan_check_tools_fit(plan, servers, &needed, err) < 0)
        return -1;
    plan->least_context_bytes = (int64_t)needed;
    config_fit_context_to_quotas(plan);
    return 0;
}

/* Puts the file's text in "prompt", so that a program which is handed the config needs no file. */
static int read_prompt_file(jv written, enum plan_need need, jv *config, struct rts_err *err)
{
    const char *path = json_get_str(*config, "promptFile");
    if (!path)
        return 0;
    if (json_has(written, "prompt"))
        return rts_fail(err, RTS_BAD_CONFIG, "has both \"prompt\" and \"promptFile\"; keep one");
    if (need == PLAN_ANY) { /* a lost prompt must not stop routing, a block or a restore */
        json_delete(config, "promptFile");
        return 0;
    }
    AUTO_BUF text = { 0 };
    int r = file_read(path, RTS_MAX_CONFIG_BYTES, NO_DEADLINE, &text);
    if (r < 0)
        return rts_fail_errno(err, r, RTS_BAD_CONFIG, "promptFile: uid %u cannot read %s",
                              geteuid(), path);
    text_from_file(&text);
    AUTO_BUF lines = { 0 };
    for (size_t i = 0; i < text.len; i++) { /* CRLF and CR become LF */
        if (text.data[i] != '\r')
            buf_add_char(&lines, text.data[i]);
        else if (text.data[i + 1] != '\n')
            buf_add_char(&lines, '\n');
    }
    JV_AUTO prompt = json_string(text_trim(buf_span(&lines)));
    if (!text_is_utf8(buf_span(&lines)) || !json_str(prompt) || !*json_str(prompt))
        return rts_fail(err, RTS_BAD_CONFIG, "promptFile: %s is empty, or is not text in UTF-8",
                        path);
    if (config_refine_prompt(&prompt, err) < 0)
        return rts_context(err, "promptFile");
    json_set(config, "prompt", prompt);
    json_delete(config, "promptFile");
    return 0;
}

int config_apply(struct plan *plan, jv written, struct rts_err *err)
{
    if (fields_check(written, config_keys, &plan->config, err) < 0 ||
        config_check_channels(json_peek(written, "channels"), err) < 0 ||
        config_refine_model(&plan->config, err) < 0 ||
        read_prompt_file(written, plan->need, &plan->config, err) < 0 ||
        check_has_model(written, plan->need, err) < 0 ||
        config_settle_places(&plan->config, err) < 0 || config_settle_pi(&plan->config, err) < 0 ||
        config_settle_serve(&plan->config, err) < 0)
        return -1;
    /* These are true from here on, also for a child that is handed this config. */
    json_set(&plan->config, "uid", geteuid());
    json_set(&plan->config, "gid", getegid());
    plan_resolve(plan);
    if (config_check_quotas(plan, err) < 0 || config_check_servers(plan, err) < 0 ||
        check_turn_fits(plan, err) < 0)
        return -1;
    /* Only a turn needs these, so a missing docs root does not stop routing or backups. */
    return plan->need < PLAN_MODEL ? 0 : config_check_guest_tools(plan, err);
}

int plan_make(const struct config_file *file, enum plan_need need, struct plan *ret,
              struct rts_err *err)
{
    ret->file = (struct config_file){ xstrdup(file->path), jv_copy(file->content) };
    ret->need = need;
    return config_apply(ret, file->content, err) < 0
               ? rts_blame(err, RTS_BAD_CONFIG, "%s", file->path)
               : 0;
}

struct plan plan_borrow(const struct plan *usual)
{
    struct plan own = *usual;
    own.file = (struct config_file){ xstrdup(usual->file.path), jv_copy(usual->file.content) };
    own.config = jv_copy(usual->config);
    own.kept = jv_invalid();
    own.allocations = (struct strv){ 0 };
    return own;
}

int plan_take_request(struct plan *plan, jv request, struct rts_err *err)
{
    JV_AUTO described = jv_copy(request);
    jv channel = plan_keep_take(plan, jv_copy(json_peek(request, "channel")));
    int image_file;
    if (plan_take_channel(plan, json_str(channel), err) < 0 ||
        request_describe_attachments(&described, plan->job.model.has_vision, &image_file, err) < 0)
        return -1;
    resolve_request(plan, described, image_file);
    config_fit_context_to_quotas(plan);
    return 0;
}
