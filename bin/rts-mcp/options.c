/*
 * Parses the command line, and hands each option that is not ours to the programs whose --help has
 * it. Those programs check the values.
 */
#include "options.h"

#include "bounds.h"
#include "child.h"

#include "base/file.h"
#include "cli/cli.h"

static struct {
    const char *root, *user;
    struct strv docs;
    bool shell, fetch, no_approval;
    struct strv passed; /* the programs' options, each as NAME or NAME=VALUE */
} given;

static const struct group all_groups[GROUP_COUNT] = {
    [GROUP_FILES] = { "files", "root", "rts-fs" },
    [GROUP_DOCS] = { "docs", "docs", "rts-fs" },
    [GROUP_SHELL] = { "shell", "shell", "rts-exec" },
    [GROUP_FETCH] = { "fetch", "fetch", "rts-safefetch", .is_open_world = true },
};

/* Each group's options, from cli_options_in_help. They are read only if one is given. */
static jv known[GROUP_COUNT];

static const struct cli_option option_table[] = {
    { "root", "DIR", "offer the file tools, in this workspace", .string = &given.root },
    { "docs", "NAME=DIR", "offer ranked search of this folder; may be repeated",
      .list = &given.docs },
    { "shell", NULL, "offer a sandboxed shell in the workspace", .flag = &given.shell },
    { "fetch", NULL, "offer a fetch of public URLs", .flag = &given.fetch },
    { "no-approval", NULL, "no shell command needs approval", .flag = &given.no_approval },
    { "user", "UID:GID", "when started as root, become this account", .string = &given.user },
    { 0 },
};

/* We give these ourselves, or they would change what a call or its result looks like. */
static bool is_withheld(const char *name)
{
    return str_in(name, STR_LIST("approve", "check", "describe", "text", "stdin-headers", "output",
                                 "base64", "root", "docs", "user", "help", "version"));
}

static int read_help(enum group_id id, struct rts_err *err)
{
    AUTO_STRV options = { 0 };
    strv_add(&options, "--help");
    AUTO_CHILD child = { 0 };
    AUTO_BUF help = { 0 };
    if (child_start(all_groups[id].program, &options, jv_invalid(), &child, err) < 0 ||
        child_collect(&child, deadline_in(SERVER_DESCRIBE_MS), &help, err) < 0)
        return -1;
    JV_AUTO listed = cli_options_in_help(buf_str(&help));
    known[id] = jv_array();
    JSON_EACH(it, listed) {
        /* rts-fs has sections for --docs, for --root, and for options that build on --root. */
        const char *section = json_get_str(it.value, "onlyWith");
        if (!section || str_eq(section, "docs") == (id == GROUP_DOCS))
            json_push(&known[id], it.value);
    }
    return 0;
}

/* The group's row for an option that was written as --NAME or as --GROUP-NAME. Lent. */
static jv row_for(enum group_id id, const char *written)
{
    const char *name = str_after(str_after(written, all_groups[id].name), "-") ?: written;
    return is_withheld(name) ? jv_invalid() : json_find(known[id], "name", name);
}

static int take_other_option(char ***argv, struct rts_err *err)
{
    const char *word = str_after(**argv, "--") ?: "", *equals = strchrnul(word, '=');
    AUTO_FREE char *name = xasprintf("%.*s", (int)(equals - word), word);
    jv row = jv_invalid();
    for (enum group_id id = 0; id < GROUP_COUNT; id++) {
        if (json_kind(known[id]) == JSON_ABSENT && read_help(id, err) < 0)
            return -1;
        if (json_kind(row) == JSON_ABSENT)
            row = row_for(id, name);
    }
    if (json_kind(row) == JSON_ABSENT)
        return 1;
    const char *kind = json_get_str(row, "value");
    if (!kind) {
        strv_add(&given.passed, word);
        return 0;
    }
    const char *value = *equals ? equals + 1 : *++*argv;
    if (!value)
        return rts_fail(err, RTS_USAGE, "--%s needs %s", name, kind);
    /* No shell reads a client's config, so ~/ is expanded here. */
    bool is_path =
        str_in(kind, STR_LIST("DIR", "FILE", "PATH", "SOCKET")) || str_after(kind, "SRC");
    AUTO_FREE char *expanded = is_path ? path_in_home(value) : NULL;
    strv_addf(&given.passed, "%s=%s", name, expanded ?: value);
    return 0;
}

static const struct cli_program program = {
    .name = "rts-mcp",
    .usage = "[--root DIR] [--docs NAME=DIR]... [--shell] [--fetch] [OPTION]...",
    .about =
        "Serve file tools, docs, a sandboxed shell and a safe fetch to an MCP client, on stdio.\n"
        "The options of rts-fs, rts-exec and rts-safefetch are passed on to those programs. To\n"
        "give one to some tools only, write --files-NAME, --docs-NAME, --shell-NAME or\n"
        "--fetch-NAME.",
    .options = option_table,
    .other_option = take_other_option,
};

/* `tail` is "=VALUE" or empty. */
static void add_option(struct toolbox *box, enum group_id id, const char *name, const char *tail)
{
    strv_addf(&box->groups[id].options, "--%s%s", name, tail);
    if (id != GROUP_SHELL)
        return;
    /* The file tools must understand the paths that the model sees in the shell. */
    if (str_eq(name, "at"))
        strv_addf(&box->groups[GROUP_FILES].options, "--root-alias%s", tail);
    box->groups[id].is_open_world |= str_in(name, STR_LIST("allow-host", "allow-private-host",
                                                           "egress", "unsandboxed-host-shell")) ||
                                     (str_eq(name, "network") && !str_eq(tail, "=none"));
}

/* `word` is NAME or NAME=VALUE, without the dashes. */
static int pass_on(struct toolbox *box, const char *word, struct rts_err *err)
{
    const char *tail = strchrnul(word, '=');
    AUTO_FREE char *name = xasprintf("%.*s", (int)(tail - word), word);
    if (given.shell && str_eq(name, "read-only"))
        return rts_fail(err, RTS_USAGE,
                        "--read-only would not stop the shell from writing; leave out --shell, or "
                        "write --files-read-only");
    const struct group *taker = NULL, *absent = NULL;
    const char *meaning = NULL;
    for (enum group_id id = 0; id < GROUP_COUNT; id++) {
        const struct group *group = &box->groups[id];
        jv row = row_for(id, name);
        if (json_kind(row) == JSON_ABSENT)
            continue;
        if (!group->is_on) {
            absent = absent ?: group;
            continue;
        }
        /* --deny takes a file's NAME in one program, and a command's TEXT in another. */
        const char *value = json_get_str(row, "value") ?: "";
        if (taker && !str_eq(value, meaning))
            return rts_fail(err, RTS_USAGE, "--%s has two meanings; write --%s-%s or --%s-%s", name,
                            taker->name, name, group->name, name);
        taker = group;
        meaning = value;
        add_option(box, id, json_get_str(row, "name"), tail);
    }
    return taker || !absent ? 0 : rts_fail(err, RTS_USAGE, "--%s needs --%s", name, absent->option);
}

/* rts-fs takes docs only by an absolute path. */
static char *absolute(const char *path)
{
    return path_in_home(path) ?: *path && *path != '/' ? path_resolve(path) : xstrdup(path);
}

static void add_own_options(struct group *groups)
{
    if (given.root) {
        AUTO_FREE char *root = absolute(given.root), *real = path_resolve(root);
        strv_addf(&groups[GROUP_FILES].options, "--root=%s", root);
        strv_addf(&groups[GROUP_SHELL].options, "--root=%s", root);
        /* Models write absolute paths, and this is where the shell shows the workspace. */
        if (!str_eq(real, "/"))
            strv_addf(&groups[GROUP_FILES].options, "--root-alias=%s", real);
    }
    LIST_EACH(pair, given.docs) {
        const char *equals = strchr(*pair, '='), *path = equals ? equals + 1 : strchr(*pair, '\0');
        AUTO_FREE char *whole = absolute(path);
        strv_addf(&groups[GROUP_DOCS].options, "--docs=%.*s%s", (int)(path - *pair), *pair, whole);
    }
    if (given.no_approval)
        strv_add(&groups[GROUP_SHELL].options, "--no-approval");
    strv_add(&groups[GROUP_FETCH].options, "--readable");
    strv_addf(&groups[GROUP_FETCH].options, "--page-bytes=%ld", RTS_GUEST_RESULT_JSON_BYTES);
}

int options_parse(int argc, char **argv, struct toolbox *box, const char **ret_user,
                  struct rts_err *err)
{
    for (enum group_id id = 0; id < GROUP_COUNT; id++)
        known[id] = jv_invalid();
    int r = cli_start(&program, argc, argv, NULL, err);
    if (r != 0)
        return r;
    if (given.shell && !given.root)
        return rts_fail(err, RTS_USAGE, "--shell needs --root DIR");
    if (!given.root && !given.docs.len && !given.fetch)
        return rts_fail(err, RTS_USAGE, "needs --root DIR, --docs NAME=DIR or --fetch");

    const bool is_on[GROUP_COUNT] = { given.root, given.docs.len, given.shell, given.fetch };
    for (enum group_id id = 0; id < GROUP_COUNT; id++) {
        box->groups[id] = all_groups[id];
        box->groups[id].is_on = is_on[id];
    }
    add_own_options(box->groups);
    LIST_EACH(word, given.passed)
        if (pass_on(box, *word, err) < 0)
            return -1;
    *ret_user = given.user;
    return 0;
}
