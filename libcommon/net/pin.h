/* Ties a libcurl transfer to one URL and one vetted address. */
#pragma once

#include "net/address.h"
#include "net/url.h"

/* What libcurl borrows until the transfer is over. Starts as { 0 }. */
struct pin {
    struct address address;
    struct curl_slist *connect_to;
};

void pin_free(struct pin *pin);
#define AUTO_PIN CLEANUP(pin_free) struct pin

/*
 * `easy` will look nothing up and connect to `address` alone, within RTS_CONNECT_TIMEOUT_MS, TLS
 * included. The Host header and the certificate check still use the URL's name.
 */
MUST_CHECK int pin_transfer(CURL *easy, const struct url *url, struct address address,
                            struct pin *pin, struct rts_err *err);

/* Whether a transfer that failed so, before any of an answer came, may try the next address. */
bool pin_may_fall_back(CURLcode code);
