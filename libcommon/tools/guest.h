/* What a config's "docs", "files" and "shell" add to a turn. Without them, nothing changes. */
#pragma once

#include "json/json.h"

/* Where a guest's shell sees the channel's folder, and that folder's name in its workspace. */
#define GUEST_MOUNT "/workspace"
#define GUEST_FOLDER "files"

/*
 * The config's "tools", then ours, each of which has its config "section" and its "operation" in
 * place of a command. A NULL `channel` gives the longest descriptions that any channel could get.
 */
jv guest_offered_tools(jv config, const char *channel);

jv guest_prompt(jv config);
