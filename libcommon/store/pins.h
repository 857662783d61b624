/*
 * What MCP servers said of their tools when they were first asked, or when the operator last
 * accepted a change. The value is {SERVER: {TOOL: {name, title?, description?, inputSchema?}}},
 * where SERVER is a digest of the server's name with its URL or command, and TOOL is its own name
 * for the tool.
 */
#pragma once

#include "store/store.h"

extern const struct store_document pins_document;

extern const struct field pins_of_server;
/* clang-format off */
#define PINS_FIELD { "pins", F_OBJECT, .item = &pins_of_server }
/* clang-format on */
#define PINS_MAX_VALUES 262144L

/* Adds the pins at `more`, a jv. A tool that is pinned already stays as it is. */
store_change_fn pins_add;
/* The same, but each replaces the tool's pin, and a null removes it. */
store_change_fn pins_replace;
