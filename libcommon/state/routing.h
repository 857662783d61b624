/* Which channels are sandboxed: the config's "stateFile", a JSON array of channel keys. */
#pragma once

#include "json/json.h"

/* A field refinement: a channel key is "surface:id". */
MUST_CHECK int channel_refine(jv *key, struct rts_err *err);

/* A missing file is written from "initialChannels". A damaged one is bad_state, and is left alone.
 */
MUST_CHECK int routing_read(jv config, jv *ret, struct rts_err *err);

bool routing_has(jv channels, const char *channel);

/* Durable on return, and safe beside other writers. */
MUST_CHECK int routing_set(jv config, const char *channel, bool enabled, struct rts_err *err);
