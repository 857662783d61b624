/*
 * Start-up and option parsing. Not getopt_long: it accepts abbreviations, which a new option
 * breaks.
 */
#include "cli/cli.h"

#include "base/io.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { HELP_COLUMN = 26 };

#define SECTION_START "Only with --"
#define CANCEL_UNREAD "RTS_CANCEL_UNREAD"

static bool cancels_unread;

/* Lets a host that may be killed take us with it: its death closes its end of our stdout. */
static int watch_reader(void)
{
    cancels_unread = str_eq(getenv(CANCEL_UNREAD), "1");
    unsetenv(CANCEL_UNREAD); /* our children have their keepers */
    int r = cancels_unread ? cancel_watch(STDOUT_FILENO, 0) : 0;
    return r == -EPERM ? 0 : r; /* a file has no reader to lose */
}

int cli_become(const char *path, char **argv, struct rts_err *err)
{
    if (!cancels_unread || setenv(CANCEL_UNREAD, "1", 1) == 0)
        execv(path, argv);
    return rts_fail_errno(err, -errno, RTS_SYSTEM, "cannot run %s", path);
}

static int prepare_process(void)
{
    /* A closed stdout must not become the next file that we open. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
            return -EBADF;

    /* A mask that takes the owner's own rights would leave directories that we cannot use. */
    umask(umask(0) & 077);

    /* Any of our programs may have been started with a key in its environment. */
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return -errno;
    json_init();
    return cancel_init() ?: watch_reader();
}

static void describe_option(struct buf *out, const struct cli_option *option)
{
    AUTO_FREE char *left = xasprintf("--%s %s", option->name, option->value ?: "");
    buf_printf(out, "  %-*s %s\n", HELP_COLUMN - 3, left, option->help);
}

static void describe_program(struct buf *out, const struct cli_program *program)
{
    const char *lead = "Usage:";
    for (const char *form = program->usage; *form; lead = "") {
        size_t length = strcspn(form, "\n");
        buf_printf(out, "%-6s %s %.*s\n", lead, program->name, (int)length, form);
        form += length + (form[length] == '\n');
    }
    buf_printf(out, "\n%s\n\nOptions:\n", program->about);
    const struct cli_option *option = program->options;
    for (; option->name && !option->only_with; option++)
        describe_option(out, option);
    describe_option(out, &(struct cli_option){ .name = "help", .help = "print this help" });
    describe_option(out, &(struct cli_option){ .name = "version", .help = "print the version" });
    for (; option->name; option++) {
        if (option->only_with)
            buf_printf(out, "\n" SECTION_START "%s:\n", option->only_with);
        describe_option(out, option);
    }
    buf_printf(out, "\nSee %s(1) and rts(7).\n", program->name);
}

static struct span word_before(const char *text, const char *ends)
{
    return (struct span){ text, strcspn(text, ends) };
}

jv cli_options_in_help(const char *help)
{
    jv options = jv_array();
    JV_AUTO section = jv_invalid();
    for (const char *line = strstr(help, "\nOptions:\n"); line; line = strchr(line, '\n')) {
        const char *heading = str_after(++line, SECTION_START), *name = str_after(line, "  --");
        if (heading)
            json_replace_take(&section, json_string(word_before(heading, ":")));
        if (!name)
            continue;
        /* One space leads to the value's name. A flag has two or more before its help. */
        const char *gap = strchrnul(name, ' ');
        struct span value = word_before(*gap ? gap + 1 : gap, " ");
        jv option = JSON_OBJECT_OF("name", word_before(name, " "), "onlyWith", section);
        if (value.len > 0)
            json_set(&option, "value", value);
        json_push_take(&options, option);
    }
    return options;
}

static int print_information(const struct cli_program *program, bool help, struct rts_err *err)
{
    AUTO_BUF text = { 0 };
    if (help)
        describe_program(&text, program);
    else
        buf_printf(&text, "%s %s\n", program->name, RTS_VERSION);
    int r = io_write_all(STDOUT_FILENO, buf_span(&text), NO_DEADLINE);
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "cannot write to stdout") : 1;
}

static int store_value(const struct cli_option *option, const char *value, struct rts_err *err)
{
    bool valid = true;
    if (option->string) {
        *option->string = value;
    } else if (option->list) {
        strv_add(option->list, value);
    } else if (option->integer) {
        valid = text_to_int(value, option->min, option->max, option->integer) == 0;
    } else {
        char *end;
        *option->number = strtod(value, &end);
        valid = end != value && !*end && *option->number > (double)option->min &&
                *option->number <= (double)option->max;
    }
    if (valid)
        return 0;
    return rts_fail(err, RTS_USAGE, "--%s takes %s %" PRId64 " up to %" PRId64, option->name,
                    option->integer ? "a whole number from" : "a number above", option->min,
                    option->max);
}

/* Parses the option at *argv, and moves past its value if that is the next argument. */
static int parse_option(const struct cli_program *program, char ***argv, struct rts_err *err)
{
    const char *word = **argv;
    for (const struct cli_option *option = program->options; option->name; option++) {
        const char *tail = str_after(str_after(word, "--"), option->name);
        if (!tail || (*tail && *tail != '='))
            continue;
        if (option->flag && *tail)
            return rts_fail(err, RTS_USAGE, "--%s takes no value", option->name);
        if (option->flag) {
            *option->flag = true;
            return 0;
        }
        const char *value = *tail ? tail + 1 : *++*argv;
        if (!value)
            return rts_fail(err, RTS_USAGE, "--%s needs %s", option->name, option->value);
        return store_value(option, value, err);
    }
    int r = program->other_option ? program->other_option(argv, err) : 1;
    if (r <= 0)
        return r;
    /* Without its value, which might be a key given by mistake. */
    return rts_fail(err, RTS_USAGE, "unknown option %.*s", (int)strcspn(word, "="), word);
}

int cli_start(const struct cli_program *program, int argc, char **argv, struct strv *operands,
              struct rts_err *err)
{
    program_invocation_short_name = (char *)program->name;
    int r = prepare_process();
    if (r < 0)
        return rts_fail_errno(err, r, RTS_SYSTEM, "cannot start");

    bool options_ended = false;
    while (argc > 0 && *++argv) {
        const char *word = *argv;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (!operands || (!program->runs_command && operands->len == program->max_operands))
                return rts_fail(err, RTS_USAGE, "unexpected argument \"%.64s\"", word);
            strv_add(operands, word);
            options_ended |= program->runs_command;
        } else if (str_eq(word, "--")) {
            options_ended = true;
        } else if (str_in(word, STR_LIST("--help", "-h", "--version"))) {
            return print_information(program, !str_eq(word, "--version"), err);
        } else if (parse_option(program, &argv, err) < 0) {
            return -1;
        }
    }
    return 0;
}
