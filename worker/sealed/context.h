/* What the model is shown, and what gives way when that grows too large. */
#pragma once

#include "memory.h"

struct context {
    jv input; /* lent */
    jv functions, system;
    jv speaker_notes, channel_notes; /* as they were at the start, so that the turn's calls agree */
    bool shows_images;
    jv exchanges; /* [[user, assistant]], oldest first */
    jv groups;    /* this turn's steps: [[assistant with calls, their results…, [messages with
                     images]?]] */
    size_t wanted_bytes; /* the size that a request is trimmed to, as far as it can be */
    size_t max_bytes;    /* the size above which none is sent */
};

struct context context_from_input(jv input, const struct memory *memory);
void context_free(struct context *context);
#define AUTO_CONTEXT CLEANUP(context_free) struct context

/* Adds what step_run gave. */
void context_add_step_take(struct context *context, jv group);

/*
 * A /model request within the bounds, or absent if none can be made. What gives way, for good:
 * old exchanges, then old groups, each whole; and only then parts of the longest texts.
 */
jv context_request(struct context *context);

/*
 * The model's context could not hold a request of this size, so every later one is smaller. Once
 * there is no history left to give way, the images go.
 */
void context_shrink(struct context *context, size_t refused_bytes);
