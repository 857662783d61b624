/* Which commands may run, and which need no approval. No I/O happens here. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The ways in which one rule can match. */
enum rule_kind {
    RULE_CONFINED, /* its text, and arguments that stay in the working directory */
    RULE_PREFIX,   /* its text, and any arguments */
    RULE_EXACT,
    RULE_REGEX,
    RULE_KINDS,
};

struct rule_list {
    struct strv of[RULE_KINDS];
};

struct rules {
    struct rule_list deny, allow, waive;
};

/* Fails as usage for a rule that is empty, or is not a regular expression. */
MUST_CHECK int rules_validate(const struct rules *rules, struct rts_err *err);

/* Fails as refused, with a reason. Otherwise says whether approval is waived. */
MUST_CHECK int rules_judge(const struct rules *rules, const char *command, bool *ret_waived,
                           struct rts_err *err);

/* Whether sh could make of these arguments a path outside the working directory: paths.c */
bool paths_may_leave(struct span arguments);
