/* Sends an admitted request upstream, and its response to the client. */
#pragma once

#include "credentials.h"
#include "response.h"

struct forward {
    const struct proxy *proxy;
    int client;
    struct request *request;
    const struct credentials *credentials;
    struct response *response;
};

/* Leaves the end of the response unreleased, for the caller to send once it is on record. */
MUST_CHECK int forward_run(const struct forward *forward, const struct vetted *vetted,
                           struct rts_err *err);
