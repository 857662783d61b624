/* Parses one HTTP request from anyone at all, within bounds. */
#include "front.h"

#include "base/text.h"

#include <strings.h>

static void on_header(void *context, const char *name, struct span value)
{
    struct http_request *request = context;
    request->expects_continue |= str_eq(name, "expect");
    if (!str_eq(name, "authorization"))
        return;
    if (request->has_authorization) /* a proxy in front may have checked the other */
        request->refusal = 400;
    request->has_authorization = true;
    buf_add(&request->authorization, value);
}

static void on_head_done(void *context, http_parser *parser)
{
    struct http_request *request = context;
    request->method = http_method_str(parser->method);
    request->keeps_alive = http_should_keep_alive(parser);
    request->expects_continue &= parser->http_minor > 0; /* HTTP/1.0 has no status 100 */
    if (parser->http_major != 1)
        request->refusal = 400;
    /* curl --http2 offers an upgrade, after which the parser would not read the body. */
    parser->upgrade = 0;
    if (parser->flags & F_CONTENT_LENGTH && parser->content_length > RTS_MAX_TURN_BYTES)
        request->refusal = request->refusal ?: 413;
}

static void on_body(void *context, struct span bytes)
{
    struct http_request *request = context;
    if (request->body.len + bytes.len > RTS_MAX_TURN_BYTES)
        request->refusal = 413;
    if (!request->refusal)
        buf_add(&request->body, bytes);
}

void http_request_start(struct http_request *request)
{
    static const struct http_handlers handlers = { on_header, on_head_done, on_body };
    *request = (struct http_request){ 0 };
    http_incoming_start(&request->http, &handlers, request);
}

void http_request_free(struct http_request *request)
{
    http_incoming_free(&request->http);
    buf_free(&request->authorization);
    buf_free(&request->body);
}

void http_request_feed(struct http_request *request, struct span bytes)
{
    int status = http_incoming_feed(&request->http, &bytes, SERVE_MAX_HEAD_BYTES);
    request->refusal = request->refusal ?: status;
    /* The start of a next request cannot be handed on to the next front. */
    request->keeps_alive &= bytes.len == 0;
}

const char *http_request_path(struct http_request *request)
{
    buf_resize(&request->http.target, strcspn(buf_str(&request->http.target), "?"));
    const char *target = buf_str(&request->http.target);
    /* A client may send the whole URL, as it would to a proxy. */
    const char *host = str_after(target, "http://") ?: str_after(target, "https://");
    return host ? strchrnul(host, '/') : target;
}

struct span http_request_token(const struct http_request *request)
{
    struct span value = buf_span(&request->authorization);
    return strncasecmp(value.data, "Bearer ", strlen("Bearer ")) == 0
               ? text_trim(span_from(value, strlen("Bearer ")))
               : span_of("");
}
