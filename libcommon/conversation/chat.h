/* The parts of a Chat Completions conversation that the host and the worker must build alike. */
#pragma once

#include "json/json.h"

/* The name under which a call to a tool that does not exist is replayed. */
#define CHAT_INVALID_TOOL "invalid_tool"

/* An attached image's URL inside the sandbox is this, followed by its number. */
#define CHAT_IMAGE_HANDLE "attachment:"

/* `text` if it is at most `max` bytes as JSON; otherwise its start and a notice, within `max`. */
jv chat_cut(struct span text, size_t max);
jv chat_cut_with(struct span text, size_t max, const char *notice);

/* The same, but it keeps both ends, since what matters in a log is often at its end. */
jv chat_cut_middle(struct span text, size_t max);

/* Appends a message's text, which is a string or a list of parts. Other parts are left out. */
void chat_join_text(jv content, struct buf *out);

/* {"role", "content"}, with the content cut to `max`. */
jv chat_message(const char *role, struct span content, size_t max);
/* The same for an entry of the history, which has a "role" and a text as its "content". */
jv chat_stored_message(jv entry);

/* [a-z][a-z0-9_]*, of at most `max` characters. */
bool chat_is_name(const char *name, size_t max);

/* The names that the model knows a host tool and an MCP tool by. */
char *chat_host_function(jv tool);
char *chat_mcp_function(size_t server_index, jv tool);

/* A request's "tools": the built-in ones, then those of the config's "tools" and "mcp" arrays. */
jv chat_functions(jv tools, jv mcp);

/* The {"name", "description", "parameters"} in such a list that has this name. Lent. */
jv chat_find_function(jv functions, const char *name);

/*
 * A field refinement for a JSON Schema: refuses references that are not local fragments, which
 * would make a provider fetch a URL, and removes "$schema", which real tools always carry.
 */
MUST_CHECK int chat_refine_schema(jv *schema, struct rts_err *err);
