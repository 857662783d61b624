/* One JSON-RPC message over HTTP. Distrusts the answer, which may be JSON or a stream of events. */
#include "mcp/mcp.h"

#include "mcp/headers.h"
#include "serve/sse.h"

#define META "io.modelcontextprotocol/"

void mcp_reply_free(struct mcp_reply *reply)
{
    upstream_response_free(&reply->http);
    jv_free(reply->answer);
    *reply = (struct mcp_reply){ 0 };
}

/* Looks for the response to one request. A notification has no id, and waits for none. */
struct reader {
    jv id;
    struct sse events;
    struct mcp_reply *reply;
};

static void reader_free(struct reader *reader)
{
    jv_free(reader->id);
    sse_free(&reader->events);
}

static bool see_message(struct reader *reader, jv message, bool is_whole_body)
{
    bool matched = json_equal(json_peek(message, "id"), reader->id);
    bool failed = json_has(message, "error");
    /* The server's own requests have ids too, and may well have ours. */
    if (json_has(message, "method") || (!failed && !json_has(message, "result")))
        return false;
    if (!matched && !(failed && (is_whole_body || !json_has(message, "id"))))
        return false;
    json_replace_take(&reader->reply->answer, jv_copy(message));
    reader->reply->matched = matched;
    return true;
}

static bool see_text(struct reader *reader, struct span text, bool is_whole_body)
{
    struct rts_err ignored = { 0 };
    JV_AUTO value = jv_invalid();
    if (upstream_parse(text, &value, &ignored) < 0)
        return false;
    if (json_kind(value) != JSON_ARRAY)
        return see_message(reader, value, is_whole_body);
    JSON_EACH(it, value)
        if (see_message(reader, it.value, false))
            return true;
    return false;
}

/* Content-Type is not consulted: gateways get it wrong, and no line of JSON starts with "data". */
static bool has_answer(struct upstream_response *response, void *context)
{
    struct reader *reader = context;
    AUTO_BUF data = { 0 };
    if (json_kind(reader->id) == JSON_ABSENT)
        return true;
    while (sse_next(&reader->events, buf_span(&response->body), &data))
        if (see_text(reader, buf_span(&data), false))
            return true;
    return false;
}

static void read_to_end(struct reader *reader)
{
    struct upstream_response *response = &reader->reply->http;
    if (json_kind(reader->reply->answer) != JSON_ABSENT ||
        see_text(reader, buf_span(&response->body), true))
        return;
    buf_add_str(&response->body, "\n\n"); /* some servers close the stream instead */
    has_answer(response, reader);
}

/*
 * Not a count: a server that routes answers by id alone would mix up turns that run at once. One
 * that knows no handshake gets 1, as from pi-roundtable-sandbox.
 */
static jv new_id(const struct mcp *mcp, const char *method)
{
    if (str_after(method, "notifications/"))
        return jv_invalid();
    char digits[10] = "1";
    if (!json_has(mcp->terms, "refusal"))
        random_text(digits + 1, sizeof digits - 2, ALPHABET_DIGITS);
    return json_parse_or_absent(span_of(digits));
}

static void add_terms(jv terms, struct strv *headers)
{
    /* The official SDKs refuse a client that does not name both. */
    strv_add(headers, "Accept: application/json, text/event-stream");
    if (json_has(terms, "version"))
        strv_addf(headers, "MCP-Protocol-Version: %s", json_get_str(terms, "version"));
    if (json_has(terms, "session"))
        strv_addf(headers, "Mcp-Session-Id: %s", json_get_str(terms, "session"));
}

static int describe_request(struct mcp_message message, jv *params, struct strv *headers,
                            struct rts_err *err)
{
    json_set_take(params, "_meta",
                  JSON_OBJECT_OF(META "protocolVersion", MCP_MODERN_VERSION, META "clientInfo",
                                 json_give(mcp_client_info()), META "clientCapabilities",
                                 json_give(jv_object())));
    strv_addf(headers, "Mcp-Method: %s", message.method);
    if (json_has(*params, "name") &&
        mcp_header_add(headers, "Mcp-Name", json_get_text(*params, "name"), err) < 0)
        return -1;
    return mcp_header_add_arguments(headers, message.schema, json_peek(*params, "arguments"), err);
}

jv mcp_client_info(void)
{
    return JSON_OBJECT_OF("name", "rts", "version", RTS_VERSION);
}

int mcp_send(const struct mcp *mcp, struct mcp_message message, struct mcp_reply *ret,
             struct rts_err *err)
{
    AUTO_STRV headers = { 0 };
    JV_AUTO params = jv_copy(message.params);
    add_terms(mcp->terms, &headers);
    if (json_get_bool(mcp->terms, "modern") &&
        describe_request(message, &params, &headers, err) < 0)
        return -1;

    CLEANUP(reader_free) struct reader reader = { new_id(mcp, message.method), .reply = ret };
    JV_AUTO body = JSON_OBJECT_OF("jsonrpc", "2.0", "id", reader.id, "method", message.method,
                                  "params", params);
    JV_AUTO text = json_dumped(body);
    struct upstream_request post = {
        .url = json_get_str(mcp->call->entry, "url"),
        .body = json_text(text),
        .headers = strv_list(&headers),
        .key = buf_span(&mcp->key),
        .at_most_once = str_eq(message.method, "tools/call"),
        .has_enough = has_answer,
        .context = &reader,
    };
    mcp_reply_free(ret);
    if (upstream_send(mcp->call, &post, &ret->http, err) < 0)
        return -1;
    read_to_end(&reader);
    return 0;
}

void mcp_send_farewell(const struct mcp *mcp)
{
    AUTO_STRV headers = { 0 };
    add_terms(mcp->terms, &headers);
    struct upstream_request farewell = {
        .url = json_get_str(mcp->call->entry, "url"),
        .method = "DELETE",
        .headers = strv_list(&headers),
        .key = buf_span(&mcp->key),
    };
    struct rts_err ignored = { 0 }; /* a server may refuse, and let the session expire */
    AUTO_UPSTREAM_RESPONSE response = { 0 };
    IGNORE(upstream_send(mcp->call, &farewell, &response, &ignored));
}

bool mcp_is_accepted(const struct mcp_reply *reply)
{
    return reply->http.status / 100 == 2;
}

jv mcp_error(const struct mcp_reply *reply)
{
    return json_peek(reply->answer, "error");
}

jv mcp_result(const struct mcp_reply *reply)
{
    bool usable = mcp_is_accepted(reply) && !json_has(reply->answer, "error");
    return usable ? json_peek(reply->answer, "result") : jv_invalid();
}

static bool path_ends_in_slash(const char *url)
{
    size_t length = strcspn(url, "?#");
    return length > 0 && url[length - 1] == '/';
}

int mcp_fail(const struct mcp *mcp, const struct mcp_reply *reply, struct rts_err *err)
{
    jv error = mcp_error(reply);
    JV_AUTO dumped = json_kind(error) > JSON_NULL ? json_dumped(error) : jv_invalid();
    struct span said = json_get_text(error, "message");
    if (said.len == 0)
        said = json_text(dumped);
    /* The body of a success is never quoted: it may be a tool's result. */
    if (said.len == 0)
        said = !mcp_is_accepted(reply)
                   ? buf_span(&reply->http.body)
                   : span_of("the answer holds no well-formed result for the request");
    upstream_fail(buf_span(&mcp->key), reply->http.status, said, err);

    const char *location = json_get_str(reply->http.headers, "location");
    bool has_slash = path_ends_in_slash(json_get_str(mcp->call->entry, "url"));
    if (reply->http.status / 100 == 3 && location && path_ends_in_slash(location) != has_slash)
        error_prefix(err, RTS_NO_ERROR, "try the url %s a slash at the end of its path",
                     has_slash ? "without" : "with");
    return -1;
}
