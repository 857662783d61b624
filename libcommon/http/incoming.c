/* Gathers the parser's pieces of a request, every byte of which is hostile. */
#include "http/incoming.h"

#include "base/text.h"

#include <sys/param.h>

/* A chunked body's trailers are never handed on. They pile up, and so meet the head's bound. */
static void end_header(struct http_incoming *request)
{
    if (request->name.len == 0 || request->head_is_done)
        return;
    text_lower_ascii(request->name.data);
    request->handlers->header(request->context, request->name.data,
                              text_trim(buf_span(&request->value)));
    buf_free(&request->name);
    buf_free(&request->value); /* which may hold a token */
}

static int on_url(http_parser *parser, const char *data, size_t length)
{
    buf_add(&((struct http_incoming *)parser->data)->target, (struct span){ data, length });
    return 0;
}

static int on_header_name(http_parser *parser, const char *data, size_t length)
{
    struct http_incoming *request = parser->data;
    if (request->in_value)
        end_header(request);
    request->in_value = false;
    buf_add(&request->name, (struct span){ data, length });
    return 0;
}

static int on_header_value(http_parser *parser, const char *data, size_t length)
{
    struct http_incoming *request = parser->data;
    request->in_value = true;
    buf_add(&request->value, (struct span){ data, length });
    return 0;
}

static int on_head_done(http_parser *parser)
{
    struct http_incoming *request = parser->data;
    end_header(request);
    request->head_is_done = true;
    request->handlers->head_done(request->context, parser);
    return 0;
}

static int on_body(http_parser *parser, const char *data, size_t length)
{
    const struct http_incoming *request = parser->data;
    request->handlers->body(request->context, (struct span){ data, length });
    return 0;
}

static int on_done(http_parser *parser)
{
    ((struct http_incoming *)parser->data)->is_done = true;
    return http_pause(parser);
}

void http_incoming_start(struct http_incoming *request, const struct http_handlers *handlers,
                         void *context)
{
    static const http_parser_settings callbacks = {
        .on_url = on_url,
        .on_header_field = on_header_name,
        .on_header_value = on_header_value,
        .on_headers_complete = on_head_done,
        .on_body = on_body,
        .on_message_complete = on_done,
    };
    *request = (struct http_incoming){ .handlers = handlers, .context = context };
    http_start(&request->parser, HTTP_REQUEST, &callbacks, request);
}

void http_incoming_free(struct http_incoming *request)
{
    buf_free(&request->target);
    buf_free(&request->name);
    buf_free(&request->value);
}

int http_incoming_feed(struct http_incoming *request, struct span *bytes, size_t max_head_bytes)
{
    while (!request->is_done) {
        size_t held =
            request->head_is_done ? request->name.len + request->value.len : request->head_bytes;
        if (held >= max_head_bytes)
            return 431;
        if (bytes->len == 0)
            break;
        struct span piece = { bytes->data, MIN(bytes->len, max_head_bytes - held) };
        size_t used;
        if (http_parse(&request->parser, piece, &used) != HPE_OK || used == 0)
            return 400;
        request->head_bytes += used;
        *bytes = span_from(*bytes, used);
    }
    return 0;
}
