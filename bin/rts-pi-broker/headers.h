/* The headers that pass between the worker and the Messages API. No I/O happens here. */
#pragma once

#include "json/json.h"

/* Those of the worker's that have any effect. */
#define HEADERS_OF_WORKER STR_LIST("anthropic-beta", "user-agent", "x-app")

/* Appends a request's headers, all but the credential. */
void headers_for_upstream(jv settings, jv of_worker, struct strv *into);

/* What the worker may see of an answer's, less any that repeats `key`. */
jv headers_for_worker(jv of_upstream, struct span key);
