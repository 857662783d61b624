/* libcurl, set up the one way that rts uses it. A program that includes this links libcurl. */
#pragma once

#include "base/error.h"
#include "base/wait.h"

#include <curl/curl.h>

#if LIBCURL_VERSION_NUM < 0x075400
#error "rts needs libcurl 7.84 or later"
#endif

static inline void transfer_drop_easy(CURL **easy)
{
    curl_easy_cleanup(*easy);
}
#define AUTO_CURL CLEANUP(transfer_drop_easy) CURL *

static inline void transfer_drop_url(CURLU **url)
{
    curl_url_cleanup(*url);
}
#define AUTO_CURLU CLEANUP(transfer_drop_url) CURLU *

static inline void transfer_drop_list(struct curl_slist **list)
{
    curl_slist_free_all(*list);
}
#define AUTO_CURL_LIST CLEANUP(transfer_drop_list) struct curl_slist *

void transfer_list_add(struct curl_slist **list, const char *item);

/* A part of a parsed URL, or NULL if it has none. The caller frees it with free(). */
char *transfer_url_part(CURLU *url, CURLUPart part, unsigned flags);

/*
 * The handle that holds this process's connections, for a caller with a loop of its own. Or NULL.
 */
CURLM *transfer_multi(void);

/*
 * A handle for HTTP and HTTPS only, with TLS verified, no redirects, and no proxy whatever the
 * environment says. `ca_file` (may be NULL) is trusted as well as the system's authorities.
 */
MUST_CHECK int transfer_new(const char *ca_file, CURL **ret, struct rts_err *err);

/*
 * Runs one transfer and gives libcurl's verdict in *ret: 0, or -ETIMEDOUT or -ECANCELED. Transfers
 * of one process share their connections.
 */
MUST_CHECK int transfer_run(CURL *easy, deadline_t deadline, CURLcode *ret);

/* What a transfer waits for beside its own sockets. */
struct transfer_wait {
    deadline_t until;
    int fd;           /* to be readable; -1 for none */
    bool is_readable; /* how the last wait found it */
};

/* Called before each wait, to set it up. A negative errno ends the transfer with that result. */
typedef int transfer_tick_fn(void *context, struct transfer_wait *wait);

/* The same, for a caller that has work of its own to do meanwhile, and keeps its own deadlines. */
MUST_CHECK int transfer_run_ticking(CURL *easy, transfer_tick_fn *tick, void *context,
                                    CURLcode *ret);
