/* One call of a tool, as its handler gets it: checked, approved and confined. */
#pragma once

#include "options.h"
#include "page.h"
#include "root.h"
#include "store.h"

struct call {
    const struct options *options;
    const struct root *root;
    struct store *store; /* if checkpoints are kept and the tool needs them */
    jv arguments;
    struct buf path;    /* the argument, made normal */
    struct place place; /* where it leads; for a tool that writes, found under the root's lock */
};

typedef int tool_fn(const struct call *call, jv *reply, struct rts_err *err);

tool_fn tool_read_file, tool_list_dir;             /* read.c */
tool_fn tool_glob, tool_grep, tool_search;         /* find.c */
tool_fn tool_write_file, tool_edit_file;           /* write.c */
tool_fn tool_checkpoints, tool_rewind, tool_clear; /* rewind.c */

/* An empty page that starts at the call's offset. */
static inline struct page call_page(const struct call *call, int64_t max_lines)
{
    return page_new(call->options->max_output_chars, call->options->max_output_bytes,
                    json_get_int(call->arguments, "offset", 1), max_lines);
}

/* The limit on a file that is read as text, given the one for a workspace. */
static inline size_t call_file_limit(const struct call *call, size_t in_workspace)
{
    return call->root->policy == POLICY_DOCS ? (size_t)call->options->max_file_bytes : in_workspace;
}
