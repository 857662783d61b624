/* A Messages request. No I/O happens here. */
#pragma once

#include "json/fields.h"

/* Builds a request anew from what is allowed of the worker's: request.c */
MUST_CHECK int request_rebuild(jv settings, jv body, jv *ret, struct rts_err *err);
/* The same, less what only a reply needs. */
MUST_CHECK int request_rebuild_for_count(jv settings, jv body, jv *ret, struct rts_err *err);

/* Its parts, as refinements: blocks.c */
int blocks_refine_system(jv *content, struct rts_err *err);
int blocks_refine_messages(jv *messages, struct rts_err *err);
extern const struct field blocks_tool;

/* What the host decides, for a rebuilt request: limits.c */

/* {"effort"} from an output_config, or absent if it names no effort that we can rank. */
jv limits_known_effort(jv output_config);
/* Fixes the model, and holds thinking and effort to the turn's "thinking". */
void limits_apply(jv settings, jv *request);
/* The "max_tokens" that it gets, and the least that it could do with. */
int64_t limits_most_output(jv settings, jv request);
int64_t limits_least_output(jv settings, jv request);
/* No fewer than the tokens that it holds. */
int64_t limits_most_input(jv request);
