/* Finds the response among all that a server says, and what it means. None of that is trusted. */
#include "mcp/transport.h"

#include "mcp/bounds.h"

void mcp_reply_free(struct mcp_reply *reply)
{
    upstream_response_free(&reply->http);
    jv_free(reply->answer);
    *reply = (struct mcp_reply){ 0 };
}

static bool see_message(struct mcp_exchange *exchange, jv message, bool is_whole_body)
{
    bool matched = json_equal(json_peek(message, "id"), exchange->id);
    bool failed = json_has(message, "error");
    /* The server's own requests have ids too, and may well have ours. */
    if (json_has(message, "method") && json_has(message, "id") &&
        json_len(exchange->requests) < MCP_MAX_SERVER_REQUESTS)
        json_push_take(&exchange->requests, json_pick(message, STR_LIST("id", "method")));
    if (json_has(message, "method") || (!failed && !json_has(message, "result")))
        return false;
    if (!matched && !(failed && (is_whole_body || !json_has(message, "id"))))
        return false;
    json_replace_take(&exchange->reply->answer, jv_copy(message));
    exchange->reply->matched = matched;
    return true;
}

bool mcp_receive(struct mcp_exchange *exchange, jv value, bool is_whole_body)
{
    if (json_kind(value) != JSON_ARRAY)
        return see_message(exchange, value, is_whole_body);
    JSON_EACH(it, value)
        if (see_message(exchange, it.value, false))
            return true;
    return false;
}

/* A server waits for the answers to its requests. We answer a ping, and decline all else. */
jv mcp_answer_server(struct mcp_exchange *exchange)
{
    if (exchange->answered == json_len(exchange->requests))
        return jv_invalid();
    jv request = json_at(exchange->requests, exchange->answered++);
    jv answer = JSON_OBJECT_OF("jsonrpc", "2.0", "id", json_peek(request, "id"));
    if (str_eq(json_get_str(request, "method"), "ping"))
        return json_with(answer, "result", jv_object());
    return json_with(answer, "error",
                     JSON_OBJECT_OF("code", -32601L, "message", "Method not found"));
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
    upstream_fail(&mcp->upstream, mcp->program ? 0 : reply->http.status, said, err);

    const char *location = json_get_str(reply->http.headers, "location");
    bool has_slash = location && path_ends_in_slash(mcp->upstream.endpoint->url);
    if (reply->http.status / 100 == 3 && location && path_ends_in_slash(location) != has_slash)
        error_prefix(err, RTS_NO_ERROR, "try the url %s a slash at the end of its path",
                     has_slash ? "without" : "with");
    return -1;
}
