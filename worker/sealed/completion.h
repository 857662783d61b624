/* What a model said, out of the many shapes that providers give it. */
#pragma once

#include "json/json.h"

/* A message's content, whether a string or a list of parts, as one string. */
jv completion_content(jv message);

/* Whether the content holds a finished <think> block. */
bool completion_has_thinking(struct span content);

bool completion_is_filtered(jv choice);

/* The reply in a choice that calls no tool. Fails with a `reason` that the host knows. */
MUST_CHECK int completion_reply(jv choice, jv *ret, struct rts_err *err);

/* Fails as worker_failed, with this reason. */
int completion_fail(const char *reason, struct rts_err *err);
