/* The table of tools: what each takes, and what it may do. */
#pragma once

#include "call.h"

#include "json/fields.h"

enum {
    WRITES = 1,    /* gets the root's lock, and the right to change it */
    OPERATION = 2, /* on the checkpoints: for the operator, never for a model */
    NO_INDEX = 4,  /* works even if the session's index is damaged */
};

struct tool {
    const char *name;
    tool_fn *run;
    const struct field *fields; /* NULL if it reads no input */
    unsigned traits;
};

/* NULL if the policy has no such tool. */
const struct tool *tool_find(enum policy policy, const char *name);

/* The names of a policy's tools, for a message. */
char *tool_names(enum policy policy);
