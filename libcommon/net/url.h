/* A stranger's URL, parsed once. A program that includes this links libcurl and libidn2. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <curl/curl.h>

/* Starts as { 0 }. All of it is ASCII. */
struct url {
    CURLU *parsed; /* what libcurl is given, so that it parses nothing again */
    char *text;    /* the normal form, without a fragment */
    char *host;    /* what to resolve: a name in lower case, or an address without brackets */
    char *origin;  /* scheme://host:port with no final dot on the host, for comparing */
    bool https;
};

void url_free(struct url *url);
#define AUTO_URL CLEANUP(url_free) struct url

/*
 * Parses `text`, which may be relative if there is a `base`; `ret` may be `base`. Fails as
 * unsafe_url, for the reason "invalid_url", "scheme", "credentials" or "zone_id". No message quotes
 * the URL, which may hold a token.
 */
MUST_CHECK int url_parse(struct span text, const struct url *base, struct url *ret,
                         struct rts_err *err);
