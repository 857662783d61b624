/* The request that an upstream sees. */
#pragma once

#include "credentials.h"

/* Sets the method, target, headers and framing. `easy` borrows `list`, which starts as NULL. */
MUST_CHECK int outgoing_describe(CURL *easy, const struct request *request,
                                 const struct credentials *credentials, struct curl_slist **list,
                                 struct rts_err *err);
