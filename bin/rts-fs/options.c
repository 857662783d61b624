/*
 * Parses the command line. The operator is trusted, but a flag that would have no effect is
 * refused, because they may be relying on it.
 */
#include "options.h"

#include "bounds.h"

#include "base/text.h"
#include "cli/cli.h"
#include "toolspec/toolspec.h"

static struct options given;
static bool no_deny, no_ignore;

#define COUNT(target) .integer = &(target), .min = 1, .max = FS_MAX_OPTION

static const struct cli_option option_table[] = {
    { "root", "DIR", "the workspace", .string = &given.root },
    { "docs", "NAME=DIR", "a read-only root for strangers; may be repeated", .list = &given.docs },
    { "describe", NULL, "print the tools for a model", .flag = &given.describe },
    { "text", NULL, "print only the text, or a refusal's message", .flag = &given.text },
    { "max-output-chars", "N", "the most characters of text (50000)",
      .integer = &given.max_output_chars, .min = FS_MIN_OUTPUT_CHARS, .max = FS_MAX_OPTION },
    { "max-output-bytes", "N", "the most bytes of text, as JSON (32768 with --text)",
      .integer = &given.max_output_bytes, .min = FS_MIN_OUTPUT_BYTES, .max = FS_MAX_OPTION },
    { "max-read-lines", "N", "the most lines from one read (2000; docs: 400)",
      COUNT(given.max_read_lines) },
    { "max-results", "N", "the most entries, paths or matches (200; search: 50; find: 6)",
      COUNT(given.max_entries) },
    { "max-files-scanned", "N", "the most files in a walk (20000; docs: 2000; find: 50000)",
      COUNT(given.max_files_scanned) },
    { "grep-timeout-ms", "N", "the time for matching, or for indexing (10000)",
      COUNT(given.match_timeout_ms) },
    { "max-file-bytes", "N", "the largest checkpoint (1000000), or docs file (262144)",
      COUNT(given.max_file_bytes) },
    { "user", "UID:GID", "started as root, become this account", .string = &given.user },

    { "forbid", "PATH", "a place that --docs must keep clear of; may be repeated",
      .list = &given.forbidden, .only_with = "docs" },
    { "allow-page", "NAME=PATH", "show a page of --docs that seems to hold a key; may be repeated",
      .list = &given.allowed_pages },
    { "root-max-file-bytes", "NAME=N", "the largest file of one --docs root; may be repeated",
      .list = &given.root_max_file_bytes },
    { "index", "DIR", "keep the index of --docs here, to make find fast", .string = &given.index },

    { "read-only", NULL, "refuse the tools that write", .flag = &given.read_only,
      .only_with = "root" },
    { "root-alias", "DIR", "an absolute path that stands for the root, such as /workspace",
      .string = &given.root_alias },
    { "deny", "NAME", "a name that no tool touches, besides .git; may be repeated",
      .list = &given.denied },
    { "no-deny", NULL, "do not deny .git", .flag = &no_deny },
    { "ignore", "NAME", "a folder that glob and grep skip; may be repeated",
      .list = &given.ignored },
    { "no-ignore", NULL, "do not skip .git and node_modules", .flag = &no_ignore },
    { "needs-approval", "TOOL", "ask a person before this tool runs; may be repeated",
      .list = &given.needs_approval },
    { "approve", NULL, "a person has approved this call", .flag = &given.approved },
    { "check", NULL, "check the call and print where its path leads; run nothing",
      .flag = &given.check },
    { "quota-bytes", "N", "the most bytes that writes may leave in the root",
      .integer = &given.quota.bytes, .min = 1, .max = FS_MAX_QUOTA },
    { "quota-files", "N", "the same for files and folders", .integer = &given.quota.files, .min = 1,
      .max = FS_MAX_QUOTA },
    { "state", "DIR", "keep checkpoints here", .string = &given.state },

    { "session", "ID", "whose checkpoints (default)", .string = &given.session,
      .only_with = "state" },
    { "turn", "ID", "the turn of a write (0), or the one to rewind to", .string = &given.turn },
    { "max-turns", "N", "how many turns' checkpoints to keep (20)", COUNT(given.max_turns) },
    { "dry-run", NULL, "rewind: only report", .flag = &given.dry_run },
    { "force", NULL, "rewind: also restore files that have changed since", .flag = &given.force },
    { 0 },
};

static const struct cli_program program = {
    .name = "rts-fs",
    .usage = "--root DIR [OPTION]... TOOL < ARGUMENTS\n"
             "--docs NAME=DIR... [OPTION]... TOOL < ARGUMENTS\n"
             "--docs NAME=DIR... [OPTION]... refused < ARGUMENTS\n"
             "--root DIR --state DIR [OPTION]... checkpoints|rewind|clear",
    .about = "Run one file tool, confined to a folder. The tools and their arguments:\n"
             "  --root  read_file {path, offset?, limit?}    write_file {path, content}\n"
             "          edit_file {path, old_string, new_string, replace_all?}\n"
             "          list_dir {path?}    glob {pattern, path?}\n"
             "          grep {pattern, path?, glob?, ignore_case?}\n"
             "  --docs  read_file {root, path, offset?, limit?}    list_dir {root, path?}\n"
             "          search {root, text, path?}    refused {root}\n"
             "          find {query, root?, path?}",
    .options = option_table,
    .max_operands = 1,
};

static bool was_given(const struct cli_option *option)
{
    return (option->flag && *option->flag) || (option->string && *option->string) ||
           (option->list && option->list->len) || (option->integer && *option->integer);
}

static int check_sections(struct rts_err *err)
{
    const char *section = NULL;
    for (const struct cli_option *option = option_table; option->name; option++) {
        section = option->only_with ?: section;
        bool applies = !section || (str_eq(section, "docs")   ? given.docs.len > 0
                                    : str_eq(section, "root") ? given.root != NULL
                                                              : given.state != NULL);
        if (!applies && was_given(option))
            return rts_fail(err, RTS_USAGE, "--%s needs --%s", option->name, section);
    }
    return 0;
}

static int check_names(const char *option, const struct strv *names, struct rts_err *err)
{
    for (size_t i = 0; i < names->len; i++)
        if (!toolspec_is_entry_name(names->items[i]))
            return rts_fail(err, RTS_USAGE, "--%s takes one name, not a path: \"%s\"", option,
                            names->items[i]);
    return 0;
}

static int check_id(const char *option, const char *id, struct rts_err *err)
{
    if (!id ||
        (*id && text_is_utf8(span_of(id)) && text_chars(span_of(id)) <= RTS_MAX_CHANNEL_CHARS))
        return 0;
    return rts_fail(err, RTS_USAGE, "--%s takes 1 to %d characters of UTF-8", option,
                    RTS_MAX_CHANNEL_CHARS);
}

static int check_together(struct rts_err *err)
{
    if (!given.root == !given.docs.len)
        return rts_fail(err, RTS_USAGE, "needs either --root DIR or --docs NAME=DIR");
    if (given.describe == (given.operands.len > 0))
        return rts_fail(err, RTS_USAGE, "needs either a TOOL or --describe");
    if (given.index && !*given.index)
        return rts_fail(err, RTS_USAGE, "--index needs a folder");
    if (given.root_alias && (*given.root_alias != '/' || !strrchr(given.root_alias, '/')[1]))
        return rts_fail(err, RTS_USAGE, "--root-alias takes an absolute path with no / at its end");
    if (given.docs.len > DOCS_MAX_ROOTS)
        return rts_fail(err, RTS_USAGE, "--docs can be given at most %d times", DOCS_MAX_ROOTS);
    if ((given.dry_run || given.force) && !str_eq(*strv_list(&given.operands), "rewind"))
        return rts_fail(err, RTS_USAGE, "--dry-run and --force are only for rewind");
    if (check_sections(err) < 0 || check_names("deny", &given.denied, err) < 0 ||
        check_names("ignore", &given.ignored, err) < 0)
        return -1;
    return check_id("session", given.session, err) ?: check_id("turn", given.turn, err);
}

static void default_to(int64_t *option, int64_t for_root, int64_t for_docs)
{
    if (!*option)
        *option = given.root ? for_root : for_docs;
}

static void fill_defaults(void)
{
    if (given.text && !given.max_output_chars && !given.max_output_bytes)
        given.max_output_bytes = FS_TEXT_OUTPUT_BYTES;
    given.max_passages = given.max_entries ?: DOCS_FIND_RESULTS;
    given.max_files_indexed = given.max_files_scanned ?: DOCS_FILES_INDEXED;
    given.max_matches = given.max_entries;
    default_to(&given.max_matches, FS_RESULTS, DOCS_SEARCH_RESULTS);
    default_to(&given.max_entries, FS_RESULTS, FS_RESULTS);
    default_to(&given.max_output_chars, FS_OUTPUT_CHARS, FS_OUTPUT_CHARS);
    default_to(&given.max_read_lines, FS_READ_LINES, DOCS_MAX_READ_LINES);
    default_to(&given.max_files_scanned, FS_FILES_SCANNED, DOCS_FILES_SCANNED);
    default_to(&given.match_timeout_ms, FS_MATCH_TIMEOUT_MS, FS_MATCH_TIMEOUT_MS);
    default_to(&given.max_file_bytes, FS_CHECKPOINT_FILE_BYTES, DOCS_FILE_BYTES);
    given.max_turns = given.max_turns ?: FS_CHECKPOINT_TURNS;
    given.session = given.session ?: "default";
    if (given.index)
        strv_add(&given.forbidden, given.index);
    if (given.root && !no_deny)
        STRV_ADD(&given.denied, ".git");
    if (given.root && !no_ignore)
        STRV_ADD(&given.ignored, ".git", "node_modules");
}

int options_parse(int argc, char **argv, struct options *ret, struct rts_err *err)
{
    int r = cli_start(&program, argc, argv, &given.operands, err);
    if (r == 0)
        r = check_together(err);
    fill_defaults();
    *ret = given;
    return r;
}

void options_free(struct options *options)
{
    strv_free(&options->docs);
    strv_free(&options->allowed_pages);
    strv_free(&options->root_max_file_bytes);
    strv_free(&options->forbidden);
    strv_free(&options->operands);
    strv_free(&options->denied);
    strv_free(&options->ignored);
    strv_free(&options->needs_approval);
}
