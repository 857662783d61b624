/* The tools that are offered, and the programs behind them. */
#pragma once

#include "json/json.h"

enum group_id { GROUP_FILES, GROUP_DOCS, GROUP_SHELL, GROUP_FETCH, GROUP_COUNT };

/* The tools that one program gives with one set of options. */
struct group {
    const char *name;   /* as in --files-deny */
    const char *option; /* of ours, which turns the group on */
    const char *program;
    bool is_on;
    bool is_open_world; /* its tools may reach a network */
    struct strv options;
};

struct offered_tool {
    const struct group *group;
    char *own_name; /* the name that its program knows it by */
    jv definition;  /* its entry in the result of tools/list */
};

struct toolbox {
    struct group groups[GROUP_COUNT];
    LIST_OF(struct offered_tool) tools;
};

/* rts-fs takes the tool's name as an operand, and its results are plain text. */
static inline bool tool_is_of_fs(const struct offered_tool *tool)
{
    return str_eq(tool->group->program, "rts-fs");
}

static inline const char *tool_name(const struct offered_tool *tool)
{
    return json_get_str(tool->definition, "name");
}

/* Asks each group's program for its tools, which also has it check its options. */
MUST_CHECK int toolbox_load(struct toolbox *box, struct rts_err *err);

/* NULL if there is no such tool. */
const struct offered_tool *toolbox_find(const struct toolbox *box, const char *name);

void toolbox_free(struct toolbox *box);
