/* Reads a request as the HTTP parser hands it over, and judges it. Every byte of it is hostile. */
#include "front/message.h"

#include <sys/param.h>

/*
 * No header is passed on unchecked, so most are simply dropped. These are refused, by the start of
 * their names: they carry an identity, or ask for something other than one plain request.
 */
static const char *const refused_headers[] = {
    "cookie",           "api-key",   "x-api-key", "x-goog-api-key", "proxy-",        "forwarded",
    "x-forwarded",      "x-real-ip", "x-speaker", "x-rts",          "x-http-method", "upgrade",
    "content-encoding", NULL,
};

static void find_route(struct message *message)
{
    jv found = json_find(json_peek(message->grant->json, "routes"), "path",
                         buf_str(&message->http.target));
    if (!message->route.shape && jv_is_valid(found))
        message->route = route_from_json(found);
}

static void on_header(void *context, const char *name, struct span value)
{
    struct message *message = context;
    find_route(message);
    if (str_eq(name, "authorization"))
        message->has_foreign_key |= !span_eq(value, span_of("Bearer " RTS_DUMMY_KEY));
    if (str_eq(name, "host"))
        message->has_refused_header |=
            !span_eq(value, span_of("broker")) && !span_eq(value, span_of("localhost"));
    for (const char *const *refused = refused_headers; *refused; refused++)
        message->has_refused_header |= str_after(name, *refused) != NULL;
    message->expects_continue |= str_eq(name, "expect");
    if (message->route.shape && str_in(name, message->route.shape->headers))
        json_set(&message->headers, name, value);
}

static void on_head_done(void *context, http_parser *parser)
{
    struct message *message = context;
    find_route(message);
    message->body_bytes = parser->flags & F_CHUNKED          ? message->route.max_body_bytes
                          : parser->flags & F_CONTENT_LENGTH ? parser->content_length
                                                             : 0;
}

/* A chunked body declares no length. One byte past the bound is enough to refuse it. */
static void on_body(void *context, struct span bytes)
{
    struct message *message = context;
    size_t most = message->route.max_body_bytes;
    bytes.len = MIN(bytes.len, most + 1 - message->body.len);
    if (message->body_bytes <= most)
        buf_add(&message->body, bytes);
}

void message_start(struct message *message, const struct front_grant *grant)
{
    static const struct http_handlers handlers = { on_header, on_head_done, on_body };
    *message = (struct message){ .grant = grant };
    http_incoming_start(&message->http, &handlers, message);
}

void message_free(struct message *message)
{
    http_incoming_free(&message->http);
    buf_free(&message->body);
    jv_free(json_take(&message->headers));
}

struct refusal message_feed(struct message *message, struct span bytes)
{
    int status = http_incoming_feed(&message->http, &bytes, RTS_MAX_BROKER_HEADER_BYTES);
    return (struct refusal){ status, status == 431 ? "header" : status ? "http" : NULL };
}

struct refusal message_check_head(const struct message *message)
{
    const struct front_rules *rules = &message->grant->rules;
    const struct shape *shape = message->route.shape;
    /* An MCP client takes 405 for a GET to mean that there is no stream to open. */
    if (message->http.parser.state.method !=
        (shape && shape->body == BODY_NONE ? HTTP_GET : HTTP_POST))
        return (struct refusal){ shape == &shape_mcp ? 405 : 404, "method" };
    if (!shape && strpbrk(buf_str(&message->http.target), "?#"))
        return (struct refusal){ 404, "query" };
    if (message->has_refused_header && !rules->any_header)
        return (struct refusal){ 403, "header" };
    if (message->has_foreign_key && !rules->any_credential)
        return (struct refusal){ rules->any_header ? 404 : 403, "credential" };
    return (struct refusal){ shape ? 0 : 404, "route" };
}

struct refusal message_rebuild(const struct message *message, jv *ret, struct rts_err *err)
{
    const struct route *route = &message->route;
    struct json_bounds bounds = { route->max_body_bytes, message->grant->rules.max_values };
    JV_AUTO body = jv_invalid();
    int r = 0;
    if (MAX(message->body_bytes, message->body.len) > route->max_body_bytes)
        r = rts_fail(err, RTS_TOO_LARGE, "larger than the limit of %zu bytes", bounds.max_bytes);
    else if (message->body.len > 0 || route->shape->body == BODY_JSON)
        r = json_parse(buf_span(&message->body), &bounds, &body, err);
    if (r < 0 && route->shape->body == BODY_JSON)
        return err->code == RTS_TOO_LARGE ? (struct refusal){ 413, "size" }
                                          : (struct refusal){ 400, "json" };

    JV_AUTO call = JSON_OBJECT_OF("body", body, "problem", r < 0 ? err->message : NULL, "headers",
                                  message->headers);
    if (route_rebuild(route, call, ret, err) < 0)
        return err->code == RTS_REFUSED ? (struct refusal){ 403, "not_granted" }
                                        : (struct refusal){ 400, "payload" };
    return (struct refusal){ 0 };
}
