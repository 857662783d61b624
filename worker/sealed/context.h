/* What the model is shown, and what gives way when that grows too large. */
#pragma once

#include "memory.h"

struct context {
    jv functions;
    jv system, user;
    jv exchanges; /* [[user, assistant]], oldest first */
    jv groups;    /* this turn's steps: [[assistant with calls, their results…]] */
    size_t max_bytes;
};

struct context context_from_input(jv input, const struct memory *memory);
void context_free(struct context *context);
#define AUTO_CONTEXT CLEANUP(context_free) struct context

/*
 * A /model request within the bounds, or absent if none can be made. What gives way, for good:
 * old exchanges, then old groups, each whole; and only then the ends of the longest texts.
 */
jv context_request(struct context *context);
