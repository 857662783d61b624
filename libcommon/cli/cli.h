/* What every program does first and last: options, the request, the result, the exit status. */
#pragma once

#include "json/json.h"

/* One row parses an option and prints its help. Set exactly one target. */
struct cli_option {
    const char *name;  /* without the dashes */
    const char *value; /* its name in --help; NULL for a flag */
    const char *help;

    bool *flag;
    const char **string;
    struct strv *list; /* may be repeated */
    double *number;
    int64_t *integer;
    int64_t min, max; /* of `number` and `integer` */

    /* Starts a section of --help, whose options all need this other option. */
    const char *only_with;
};

struct cli_program {
    const char *name;
    const char *usage;                /* what follows the name, a line for each form */
    const char *about;                /* printed between the usage and the options */
    const struct cli_option *options; /* ends with { 0 } */
    size_t max_operands;
    bool runs_command; /* the first operand ends the options */
    /* Takes an option that is not in the table, and moves *argv to its last word. 1 if unknown. */
    int (*other_option)(char ***argv, struct rts_err *err);
};

/*
 * Prepares the process (cancellation, no core dumps) and parses the command line. Returns 1 if it
 * has printed the help or the version, and there is nothing more to do.
 */
MUST_CHECK int cli_start(const struct cli_program *program, int argc, char **argv,
                         struct strv *operands, struct rts_err *err);

/* The options in another program's --help, as an array of {name, value?, onlyWith?}. */
jv cli_options_in_help(const char *help);

/* Replaces this process with another of our programs, for the same caller. Returns on failure. */
MUST_CHECK int cli_become(const char *path, char **argv, struct rts_err *err);

/* Reads all of stdin as one JSON object. A terminal gets a usage error, not a wait. */
MUST_CHECK int cli_read_request(size_t max_bytes, jv *ret, struct rts_err *err);

/* Reads only the first line of stdin, for --host. From then on, the end of stdin cancels. */
MUST_CHECK int cli_read_request_line(size_t max_bytes, jv *ret, struct rts_err *err);

/*
 * Asks the person at the controlling terminal, never stdin: "PROGRAM wants to QUESTION: ACTION".
 * Fails as approval_required if there is no terminal, and as refused unless they say yes.
 */
MUST_CHECK int cli_confirm(const char *question, struct span action, struct rts_err *err);

/* Writes "program: text" to stderr as one line, with anything that a terminal obeys escaped. */
void cli_say(const char *format, ...) PRINTF_LIKE(1);

/* Says the warnings in `err`, and its failure if `r` is negative. cli_finish does so itself. */
void cli_complain(int r, const struct rts_err *err);

/* The result that cli_finish would write. */
jv cli_result(int r, jv reply, const struct rts_err *err);

/*
 * Writes the result and returns the exit status. If `r` is negative that is the failure in `err`,
 * along with any other keys of `reply`. Otherwise it is `reply`: nothing if that is absent, and
 * the status of its code if it is a failure being passed on.
 */
int cli_finish(int r, jv reply, const struct rts_err *err);
