/* Which channels are sandboxed: the config's "stateFile", a JSON array of channel keys. */
#pragma once

#include "json/json.h"

/* A field refinement: a channel key is "surface:id". */
MUST_CHECK int channel_refine(jv *key, struct rts_err *err);

/* A missing file is written from "initialChannels". A damaged one is bad_state, and is left alone.
 */
MUST_CHECK int routing_read(jv config, jv *ret, struct rts_err *err);

/* Durable on return, and safe beside other writers. */
MUST_CHECK int routing_set(jv config, const char *channel, bool enabled, struct rts_err *err);

/* Turns on each of the checked keys in `more`, as one change. */
MUST_CHECK int routing_add(jv config, jv more, bool replace_damaged, struct rts_err *err);

/* routing_read that writes nothing, and leaves *ret alone if there is no file. */
MUST_CHECK int routing_inspect(jv config, jv *ret, struct rts_err *err);
