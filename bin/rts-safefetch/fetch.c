/* Follows redirects. Distrusts each Location as much as the first URL. */
#include "fetch.h"

#include "decode.h"

#include "net/transfer.h"

#include <inttypes.h>
#include <strings.h>

static int refuse_echo(const struct fetch *fetch, struct span text, struct rts_err *err)
{
    if (!headers_are_echoed(&fetch->headers, text))
        return 0;
    return rts_fail_because(err, RTS_UPSTREAM, "echo", "the answer repeats a secret header");
}

static int visit(struct fetch *fetch, const struct url *url, struct response *response,
                 struct rts_err *err)
{
    struct vetted vetted;
    response_free(response);
    if (resolve_vetted(url->host, &fetch->policy, fetch->deadline, &vetted, err) < 0)
        return -1;
    AUTO_CURL_LIST headers = headers_for_hop(&fetch->headers, url);
    int r = fetch_hop(fetch, url, &vetted, headers, response, err);

    /* Also after a failure, which reports the headers; and before a Location carries it away. */
    AUTO_BUF head = { 0 };
    buf_add(&head, buf_span(&response->status_text));
    if (response->status)
        json_dump(&head, response->headers);
    if (refuse_echo(fetch, buf_span(&head), err) == 0)
        return r;
    response_free(response);
    return -1;
}

static int follow(const struct fetch *fetch, struct span location, struct url *url,
                  struct rts_err *err)
{
    bool was_https = url->https;
    if (url_parse(location, url, url, err) < 0)
        return -1;
    if (was_https && !url->https && !fetch->allow_downgrade)
        return rts_fail_because(err, RTS_UNSAFE_URL, "downgrade",
                                "HTTPS must not lead to plain HTTP");
    return 0;
}

/* A list, since proxies repeat the header. */
static bool is_only_chunked(const char *codings)
{
    AUTO_FREE char *copy = xstrdup(codings);
    for (char *rest = copy, *word; (word = strsep(&rest, ", \t"));)
        if (*word && strcasecmp(word, "chunked") != 0 && strcasecmp(word, "identity") != 0)
            return false;
    return true;
}

static int decode_body(const struct fetch *fetch, struct response *response, struct rts_err *err)
{
    /* libcurl undoes chunking, and would hand us a body in any other transfer coding as it is. */
    const char *coding = json_get_str(response->headers, "transfer-encoding") ?: "";
    if (response->body.len > 0 && !is_only_chunked(coding))
        return rts_fail_because(err, RTS_UPSTREAM, "encoding",
                                "the body's transfer coding is not chunked");
    int r = decode(json_get_text(response->headers, "content-encoding"), (size_t)fetch->max_bytes,
                   &response->body, err);
    if (r < 0)
        return -1;
    json_delete(&response->headers, "content-encoding");
    if (r > 0)
        json_delete(&response->headers, "content-length");
    return refuse_echo(fetch, buf_span(&response->body), err);
}

int fetch_run(struct fetch *fetch, struct url *url, struct response *response, struct rts_err *err)
{
    if (visit(fetch, url, response, err) < 0)
        return -1;
    for (int64_t done = 0; response_is_redirect(response) && !fetch->no_follow; done++) {
        if (done == fetch->max_redirects)
            return rts_fail_because(err, RTS_UNSAFE_URL, "redirects",
                                    "more than %" PRId64 " redirects", fetch->max_redirects);
        if (follow(fetch, buf_span(&response->location), url, err) < 0 ||
            visit(fetch, url, response, err) < 0)
            return rts_context(err, "after a redirect");
    }
    return decode_body(fetch, response, err);
}
