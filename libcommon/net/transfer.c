/* Safe defaults for libcurl, and a transfer that obeys our deadlines and cancellation. */
#include "net/transfer.h"

#include <sys/stat.h>

/* Holds the connection cache, for as long as the process lives. */
static CURLM *multi;

void transfer_list_add(struct curl_slist **list, const char *item)
{
    *list = curl_slist_append(*list, item);
    if (!*list)
        out_of_memory();
}

char *transfer_url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *theirs = NULL;
    char *ours = curl_url_get(url, part, &theirs, flags) == CURLUE_OK ? xstrdup(theirs) : NULL;
    curl_free(theirs);
    return ours;
}

/* OpenSSL takes 35 ms to read the CA bundle, but reads a hashed directory one name at a time. */
static bool has_hashed_authorities(CURL *easy)
{
    const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
    char *directory = NULL;
    struct stat st;
    return str_after(library, "OpenSSL/") &&
           curl_easy_getinfo(easy, CURLINFO_CAPATH, &directory) == CURLE_OK && directory &&
           stat(directory, &st) == 0 && S_ISDIR(st.st_mode);
}

static bool restrict_protocols(CURL *easy)
{
#if LIBCURL_VERSION_NUM >= 0x075500
    return curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") == CURLE_OK;
#else
    return curl_easy_setopt(easy, CURLOPT_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS) == CURLE_OK;
#endif
}

CURLM *transfer_multi(void)
{
    /* Whoever can set our environment must not get the TLS keys written to a file. */
    unsetenv("SSLKEYLOGFILE");
    /* By default it keeps four connections, and MCP servers' would crowd out the model's. */
    if (!multi && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK && (multi = curl_multi_init()))
        curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 32L);
    return multi;
}

int transfer_new(const char *ca_file, CURL **ret, struct rts_err *err)
{
    AUTO_CURL easy = transfer_multi() ? curl_easy_init() : NULL;

    bool ready = easy && restrict_protocols(easy) &&
                 !curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 0L) &&
                 !curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 1L) &&
                 !curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 2L) &&
                 !curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
                 !curl_easy_setopt(easy, CURLOPT_PROXY, "") &&
                 !curl_easy_setopt(easy, CURLOPT_NOPROXY, "") &&
                 !curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L) &&
                 !curl_easy_setopt(easy, CURLOPT_USERAGENT, "rts/" RTS_VERSION);
    if (ready && (ca_file || has_hashed_authorities(easy)))
        ready = !curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
    if (!ready)
        return rts_fail(err, RTS_SYSTEM, "cannot set up libcurl: %s", curl_version());
#if LIBCURL_VERSION_NUM >= 0x075700
    /* Otherwise giving up on a transfer waits for its getaddrinfo() to return. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    *ret = easy;
    easy = NULL;
    return 0;
}

/* A tick may run a transfer of its own, so a result is left where its own transfer will look. */
struct outcome {
    bool done;
    CURLcode code;
};

static void collect_outcomes(void)
{
    int queued;
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &queued));) {
        void *outcome = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &outcome);
        *(struct outcome *)outcome = (struct outcome){ true, message->data.result };
    }
}

static int drive(transfer_tick_fn *tick, void *context, const struct outcome *outcome)
{
    struct transfer_wait wait = { .until = NO_DEADLINE, .fd = -1 };
    for (;;) {
        int running;
        if (curl_multi_perform(multi, &running) != CURLM_OK)
            return -EIO;
        collect_outcomes();
        int r = outcome->done ? 0 : tick(context, &wait);
        if (r < 0 || outcome->done)
            return r;
        /* Like poll(), libcurl passes over a descriptor of -1. */
        struct curl_waitfd fds[] = {
            { .fd = cancel_fd(), .events = CURL_WAIT_POLLIN },
            { .fd = wait.fd, .events = CURL_WAIT_POLLIN },
        };
        if (curl_multi_poll(multi, fds, ARRAY_LEN(fds), deadline_left_ms(wait.until), NULL) !=
            CURLM_OK)
            return -EIO;
        if (fds[0].revents)
            return -ECANCELED;
        wait.is_readable = fds[1].revents != 0;
    }
}

int transfer_run_ticking(CURL *easy, transfer_tick_fn *tick, void *context, CURLcode *ret)
{
    struct outcome outcome = { 0 };
    if (curl_easy_setopt(easy, CURLOPT_PRIVATE, &outcome) ||
        curl_multi_add_handle(multi, easy) != CURLM_OK)
        return -EIO;
    int r = drive(tick, context, &outcome);
    curl_multi_remove_handle(multi, easy);
    *ret = outcome.code;
    return r;
}

static int keep_deadline(void *context, struct transfer_wait *wait)
{
    wait->until = *(const deadline_t *)context;
    return deadline_left_ms(wait->until) == 0 ? -ETIMEDOUT : 0;
}

int transfer_run(CURL *easy, deadline_t deadline, CURLcode *ret)
{
    return transfer_run_ticking(easy, keep_deadline, &deadline, ret);
}
