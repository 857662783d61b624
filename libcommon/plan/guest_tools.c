/* Checks the config's "docs", "files" and "shell" sections, which give tools to guests. */
#include "plan/keys.h"

#include "base/file.h"
#include "toolspec/toolspec.h"

static const struct field word = { .type = F_STRING, .min = 1, .max = RTS_MAX_PATH_CHARS };

static int refine_page(jv *value, struct rts_err *err)
{
    const char *path = json_str(*value);
    return field_require(!strchr("/.", *path) && !strstr(path, "/.") && !strchr(path, '\\'),
                         "must be a path relative to the root, such as guide/setup.md, in which no "
                         "name starts with a dot",
                         err);
}

static const struct field page = { .type = F_STRING, .min = 1, .max = 512, .refine = refine_page };

static const struct field root_keys[] = {
    { "name", F_STRING, .required = true, .refine = toolspec_refine_root_name },
    { "path", F_STRING, .required = true, .refine = config_refine_path },
    { "maxFileBytes", F_INT, .min = 1, .max = MIB(8) },
    { "allowPages", F_ARRAY, .max = 256, .item = &page },
    { 0 },
};
static const struct field root = { .type = F_OBJECT, .fields = root_keys };

const struct field config_docs_keys[] = {
    { "roots", F_ARRAY, .required = true, .min = 1, .max = 32, .item = &root,
      .refine = config_refine_unique },
    { "maxFileBytes", F_INT, .min = 1, .max = MIB(8), .fallback = "262144" },
    { "maxCallsPerTurn", F_INT, .min = 1, .max = 1000, .fallback = "8" },
    { 0 },
};

static const struct field file_tool = {
    .type = F_STRING,
    .choices = STR_LIST("read_file", "write_file", "edit_file", "list_dir", "glob", "grep"),
};

static int refine_entry_name(jv *value, struct rts_err *err)
{
    return field_require(toolspec_is_entry_name(json_str(*value)), "must be a name, not a path",
                         err);
}

static const struct field entry_name = {
    .type = F_STRING,
    .min = 1,
    .max = 255,
    .refine = refine_entry_name,
};

const struct field config_files_keys[] = {
    { "maxBytes", F_INT, .min = 1, .max = MIB(1024) * 1024 },
    { "maxFiles", F_INT, .min = 1, .max = 1000000 },
    { "readOnly", F_BOOL, .fallback = "false" },
    { "deny", F_ARRAY, .item = &entry_name },
    { "needsApproval", F_ARRAY, .item = &file_tool, .fallback = "[]" },
    { 0 },
};

static const struct field variable = { .type = F_STRING, .max = KIB(8) };
const struct field config_exec_limits[] = {
    CONFIG_LIMITS(512, 128),
    { "openFiles", F_INT, .min = 256, .max = MIB(1), .fallback = "4096" },
    { 0 },
};

const struct field config_shell_keys[] = {
    { "needsApproval", F_BOOL, .fallback = "true" },
    { "allow", F_ARRAY, .item = &word },
    { "allowExact", F_ARRAY, .item = &word },
    { "allowRegex", F_ARRAY, .item = &word },
    { "deny", F_ARRAY, .item = &word },
    { "waive", F_ARRAY, .item = &word },
    { "env", F_OBJECT, .item = &variable, .refine = config_refine_variables },
    { "defaultTimeoutMs", F_INT, .min = 1, .max = 600000, .fallback = "30000" },
    { "maxTimeoutMs", F_INT, .min = 1, .max = 600000, .fallback = "600000" },
    { "image", F_STRING, .refine = config_refine_image },
    { "limits", F_OBJECT, .fields = config_exec_limits, .fallback = "{}" },
    { 0 },
};

static int check_roots(const struct plan *plan, struct rts_err *err)
{
    AUTO_STRV private = { 0 };
    config_private_paths(plan, &private);
    LIST_EACH(each, plan->docs.roots) {
        AUTO_CLOSE int fd = toolspec_open_docs_root(each->path, strv_list(&private), err);
        if (fd < 0)
            return rts_context(err, "docs.roots[%td].path", each - plan->docs.roots.items);
    }
    return 0;
}

static int check_shell(const struct plan *plan, struct rts_err *err)
{
    const struct shell_plan *shell = &plan->shell;
    if (plan->files.read_only)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "shell: can write to the folder that files.readOnly protects; drop one");
    if (!str_eq(plan->driver, "bwrap") && !shell->sandbox.image)
        return rts_fail(err, RTS_BAD_CONFIG,
                        "shell.image: is missing; under %s the shell needs an image that has sh",
                        plan->driver);
    if ((shell->allow || shell->allow_exact || shell->allow_regex) && !str_first(shell->allow) &&
        !str_first(shell->allow_exact) && !str_first(shell->allow_regex))
        return rts_fail(
            err, RTS_BAD_CONFIG,
            "shell: an empty allow list allows no command; list some, or drop \"shell\"");
    LIST_EACH(rule, plan->egress.rules)
        if (egress_rule_asks_host(rule) && str_first(rule->channels))
            return rts_fail(err, RTS_BAD_CONFIG,
                            "egress.rules[%td].headers.%s: a guest's proxy cannot ask the host; "
                            "use \"env\", \"file\" or \"command\"",
                            rule - plan->egress.rules.items, egress_rule_asks_host(rule));
    return 0;
}

int config_check_guest_tools(const struct plan *plan, struct rts_err *err)
{
    static const char *const sections[] = {
        [TOOL_DOCS] = "docs", [TOOL_FILES] = "files", [TOOL_SHELL] = "shell"
    };
    if (check_roots(plan, err) < 0 || (plan->shell.enabled && check_shell(plan, err) < 0))
        return -1;
    LIST_EACH(tool, plan->job.tools)
        if (sections[tool->kind] &&
            jv_is_valid(json_find(json_peek(plan->config, "tools"), "name", tool->name)))
            return rts_fail(err, RTS_BAD_CONFIG, "tools: \"%s\" is a name that \"%s\" takes",
                            tool->name, sections[tool->kind]);
    return 0;
}
