/* One round of tool calls. */
#pragma once

#include "tools.h"

/*
 * Runs the calls in a model's `message`, and gives the messages that repeat them with their
 * results, in a form that every provider takes back. `used_ids` is an object that lasts the turn.
 */
jv step_run(struct tools *tools, jv functions, jv message, jv *used_ids);
