/* Sets up one request for libcurl. The answer's size, pace and contents are not trusted. */
#include "upstream/download.h"

#include "base/text.h"
#include "secret/secret.h"
#include "upstream/bounds.h"

#include <ctype.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

/* What the server had not acknowledged when a connection was closed, by its local port. */
static int unacknowledged_bytes[UINT16_MAX + 1];

/* An epoll descriptor that reports each connection once, when its server has closed it. */
static int closings(void)
{
    static int fd = -1;
    return fd = fd < 0 ? epoll_create1(EPOLL_CLOEXEC) : fd;
}

static int on_close(void *unused, curl_socket_t socket)
{
    (void)unused;
    struct sockaddr_in6 local = { 0 }; /* whose port is where an IPv4 address has it */
    if (getsockname(socket, (struct sockaddr *)&local, &(socklen_t){ sizeof local }) == 0)
        IGNORE(ioctl(socket, SIOCOUTQ, &unacknowledged_bytes[ntohs(local.sin6_port)]));
    epoll_ctl(closings(), EPOLL_CTL_DEL, socket, NULL); /* a fork of ours may have it open too */
    return close(socket);
}

/*
 * libcurl 7.88 takes the last message of TLS for a sign of life, and so reuses a connection that
 * the server has closed. A server that still reads would get the request, which we would then pay
 * for twice. If our side is shut, the write fails, and libcurl makes a new connection.
 */
static void shut_closed_connections(void)
{
    for (struct epoll_event event; epoll_wait(closings(), &event, 1, 0) == 1;)
        shutdown(event.data.fd, SHUT_WR);
}

/* A router may forget a kept connection without a word, and a request on it would then hang. */
static int on_open(void *unused, curl_socket_t socket, curlsocktype purpose)
{
    (void)unused, (void)purpose;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ UPSTREAM_UNACKNOWLEDGED_MS },
               sizeof(int));
    epoll_ctl(closings(), EPOLL_CTL_ADD, socket,
              &(struct epoll_event){ EPOLLRDHUP | EPOLLONESHOT, { .fd = socket } });
    return CURL_SOCKOPT_OK;
}

/*
 * If a kept connection breaks before any answer, libcurl makes a new one and comes here again. That
 * is harmless if the old one was stale: nothing was written, or the server acknowledged none of it.
 * An acknowledgement can be lost, so a request that must never run twice does not rely on that.
 */
static int on_sending(void *context, char *peer, char *local, int peer_port, int local_port)
{
    (void)peer, (void)local, (void)peer_port;
    struct download *download = context;
    long written = 0;
    curl_easy_getinfo(download->easy, CURLINFO_REQUEST_SIZE, &written);
    bool was_written = download->response->sent && written > 0;
    bool was_acknowledged = (size_t)unacknowledged_bytes[download->port] <
                            MAX(download->request->body.len, UPSTREAM_FAREWELL_BYTES);
    enum upstream_repeat repeat = download->request->repeat;
    if (was_written && (repeat == REPEAT_NEVER || (repeat == REPEAT_BY_CALLER && was_acknowledged)))
        return CURL_PREREQFUNC_ABORT;
    download->response->sent = true;
    download->port = (uint16_t)local_port;
    unacknowledged_bytes[download->port] = 0;
    shut_closed_connections();
    return CURL_PREREQFUNC_OK;
}

static void note_progress(struct download *download)
{
    int64_t silence_ms = download->response->silence_ms;
    if (silence_ms > 0)
        download->deadline = MIN(download->upstream->deadline, deadline_in(silence_ms));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature. */
static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    (void)line;
    struct download *download = context;
    long status = 0;
    curl_easy_getinfo(download->easy, CURLINFO_RESPONSE_CODE, &status);
    download->response->status = status;
    if (status >= 200) /* not a 100, nor a proxy's answer to CONNECT */
        note_progress(download);
    download->header_bytes += size * count;
    return download->header_bytes > UPSTREAM_MAX_HEADER_BYTES ? 0 : size * count;
}

static void collect_headers(struct download *download)
{
    if (jv_is_valid(download->response->headers))
        return;
    download->response->headers = jv_object();
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(download->easy, CURLH_HEADER, -1, header));) {
        AUTO_FREE char *name = xstrdup(header->name);
        text_lower_ascii(name);
        json_set(&download->response->headers, name, text_trim(span_of(header->value)));
    }
}

/* This sees decoded bytes, so its bound also stops a compression bomb. */
static size_t on_body(char *data, size_t size, size_t count, void *context)
{
    struct download *download = context;
    struct span chunk = { data, size * count };
    download->body_bytes += chunk.len;
    if (download->body_bytes > download->upstream->max_answer_bytes)
        return 0;
    collect_headers(download);
    /* Some providers keep the connection alive with blank lines, for minutes. */
    while (!download->body_begun && chunk.len > 0 && isspace((unsigned char)*chunk.data))
        chunk = span_from(chunk, 1);
    download->body_begun |= chunk.len > 0;
    buf_add(&download->response->body, chunk);
    const struct upstream_request *request = download->request;
    download->enough =
        request->has_enough && request->has_enough(download->response, request->context);
    note_progress(download);
    return download->enough ? 0 : size * count;
}

static void build_headers(const struct download *download, struct curl_slist **ret)
{
    const struct upstream *upstream = download->upstream;
    transfer_list_add(ret, "Content-Type: application/json");
    transfer_list_add(ret, "Expect:");
    for (const char *const *header = download->request->headers; header && *header; header++)
        transfer_list_add(ret, *header);
    if (upstream->key.len == 0)
        return;
    const char *name = upstream->endpoint->key_header ?: "Authorization";
    AUTO_SECRET header = { 0 };
    buf_printf(&header, "%s: %s", name, strcasecmp(name, "authorization") == 0 ? "Bearer " : "");
    buf_add(&header, buf_span(&upstream->key));
    transfer_list_add(ret, header.data);
}

static bool use_proxy(const struct upstream *upstream, CURL *easy)
{
    const struct endpoint *endpoint = upstream->endpoint;
    /* Every libcurl URL-decodes this option. Only some decode CURLOPT_PROXYPASSWORD. */
    AUTO_SECRET encoded = { 0 };
    for (const char *c = buf_str(&upstream->proxy_login); *c; c++)
        buf_add(&encoded, *c == '%' ? span_of("%25") : (struct span){ c, 1 });
    return !curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->proxy) &&
           !(endpoint->ca_file &&
             curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, endpoint->ca_file)) &&
           !curl_easy_setopt(easy, CURLOPT_PROXYUSERPWD, encoded.data);
}

static bool configure(struct download *download)
{
    const struct upstream_request *request = download->request;
    const struct endpoint *endpoint = download->upstream->endpoint;
    CURL *easy = download->easy;
    return (!endpoint->proxy || use_proxy(download->upstream, easy)) &&
           !curl_easy_setopt(easy, CURLOPT_URL, request->url ?: endpoint->url) &&
           !curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)request->body.len) &&
           !curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data ?: "") &&
           !curl_easy_setopt(easy, CURLOPT_HTTPGET, (long)str_eq(request->method, "GET")) &&
           !curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method) &&
           !curl_easy_setopt(easy, CURLOPT_HTTPHEADER, download->headers) &&
           !curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "") &&
           !curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)UPSTREAM_CONNECT_TIMEOUT_MS) &&
           !curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, 600L) &&
           !curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L) &&
           !curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_open) &&
           /*
            * Requests that start together wait to see whether HTTP/2 lets them share a connection.
            */
           !curl_easy_setopt(easy, CURLOPT_PIPEWAIT,
                             (long)!!str_after(request->url ?: endpoint->url, "https:")) &&
           !curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close) &&
           !curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_sending) &&
           !curl_easy_setopt(easy, CURLOPT_PREREQDATA, download) &&
           !curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header) &&
           !curl_easy_setopt(easy, CURLOPT_HEADERDATA, download) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body) &&
           !curl_easy_setopt(easy, CURLOPT_WRITEDATA, download) &&
           !curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, download->explanation);
}

static int fail_transfer(const struct upstream *upstream, CURLcode code, const char *explanation,
                         struct rts_err *err)
{
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION;
    bool reset = code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR ||
                 code == CURLE_SEND_ERROR || code == CURLE_PARTIAL_FILE || code == CURLE_HTTP2 ||
                 code == CURLE_HTTP2_STREAM;
    AUTO_BUF masked = { 0 };
    secret_mask(buf_span(&upstream->key),
                span_of(*explanation ? explanation : curl_easy_strerror(code)), &masked);
    error_record(err, code == CURLE_SSL_CACERT_BADFILE ? RTS_BAD_CONFIG : RTS_UPSTREAM, "%s%s",
                 buf_str(&masked), untrusted ? " (a private authority goes in caFile)" : "");
    err->retryable = reset || code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
                     code == CURLE_COULDNT_RESOLVE_HOST;
    error_set_reason(err, reset ? "reset" : "");
    return -1;
}

int download_begin(struct download *download, struct rts_err *err)
{
    if (transfer_new(download->upstream->endpoint->ca_file, &download->easy, err) < 0)
        return -1;
    download->deadline = download->upstream->deadline;
    download->response->silence_ms = download->request->silence_ms;
    build_headers(download, &download->headers);
    if (!configure(download))
        return rts_fail(err, RTS_SYSTEM, "cannot set up libcurl: %s", curl_version());
    return 0;
}

int download_conclude(struct download *download, CURLcode code, struct rts_err *err)
{
    const struct upstream *upstream = download->upstream;
    collect_headers(download);
    if (download->header_bytes > UPSTREAM_MAX_HEADER_BYTES)
        return rts_fail(err, RTS_UPSTREAM, "the answer's headers are larger than %ld bytes",
                        UPSTREAM_MAX_HEADER_BYTES);
    if (download->body_bytes > upstream->max_answer_bytes)
        return rts_fail(err, RTS_UPSTREAM, "the answer is larger than %zu bytes",
                        upstream->max_answer_bytes);
    if (code == CURLE_ABORTED_BY_CALLBACK) /* by on_sending */
        return fail_transfer(upstream, CURLE_GOT_NOTHING, "", err);
    return code == CURLE_OK || download->enough
               ? 0
               : fail_transfer(upstream, code, download->explanation, err);
}

void download_free(struct download *download)
{
    curl_easy_cleanup(download->easy);
    curl_slist_free_all(download->headers);
}
