/* Streamable HTTP. Distrusts the answer, which may be JSON or a stream of events. */
#include "mcp/transport.h"

#include "base/text.h"
#include "mcp/bounds.h"
#include "mcp/headers.h"
#include "upstream/sse.h"

#include <sys/param.h>

struct reader {
    struct mcp_exchange *exchange;
    struct sse events;
};

static void reader_free(struct reader *reader)
{
    sse_free(&reader->events);
}

static bool has_answer(const struct reader *reader)
{
    return jv_is_valid(reader->exchange->reply->answer);
}

static bool see_text(struct reader *reader, struct span text, bool is_whole_body)
{
    struct rts_err ignored = { 0 };
    JV_AUTO value = jv_invalid();
    return upstream_parse(text, &value, &ignored) == 0 &&
           mcp_receive(reader->exchange, value, is_whole_body);
}

/*
 * Content-Type is not consulted: gateways get it wrong, and no line of JSON starts with "data".
 * After the answer, the stream gets a moment to end, so that its connection can be kept.
 */
static bool read_events(struct upstream_response *response, void *context)
{
    struct reader *reader = context;
    AUTO_BUF data = { 0 };
    if (!jv_is_valid(reader->exchange->id) || has_answer(reader))
        return true;
    while (!has_answer(reader) && sse_next(&reader->events, buf_span(&response->body), &data))
        if (see_text(reader, buf_span(&data), false))
            response->silence_ms = MCP_STREAM_END_MS;
    return false;
}

static void read_to_end(struct reader *reader)
{
    struct upstream_response *response = &reader->exchange->reply->http;
    if (has_answer(reader) || see_text(reader, buf_span(&response->body), true))
        return;
    buf_add_str(&response->body, "\n\n"); /* some servers close the stream instead */
    read_events(response, reader);
}

/* Sends `request` with the server's key, version and session, and `headers` beside them. */
static int send_on_terms(const struct mcp *mcp, struct upstream_request request,
                         struct strv *headers, struct upstream_response *ret, struct rts_err *err)
{
    /* The official SDKs refuse a client that does not name both. */
    strv_add(headers, "Accept: application/json, text/event-stream");
    if (json_has(mcp->terms, "version"))
        strv_addf(headers, "MCP-Protocol-Version: %s", json_get_str(mcp->terms, "version"));
    if (json_has(mcp->terms, "session"))
        strv_addf(headers, "Mcp-Session-Id: %s", json_get_str(mcp->terms, "session"));
    strv_extend(headers, mcp->upstream.endpoint->headers);
    request.headers = strv_list(headers);
    return upstream_send(&mcp->upstream, &request, ret, err);
}

static void send_and_forget(const struct mcp *mcp, const char *method, struct span body)
{
    AUTO_STRV headers = { 0 };
    AUTO_UPSTREAM_RESPONSE response = { 0 };
    struct rts_err ignored = { 0 };
    IGNORE(send_on_terms(mcp, (struct upstream_request){ .method = method, .body = body }, &headers,
                         &response, &ignored));
}

static void answer_server(void *context)
{
    struct mcp_exchange *exchange = ((struct reader *)context)->exchange;
    for (jv answer; jv_is_valid(answer = mcp_answer_server(exchange)); jv_free(answer)) {
        JV_AUTO text = json_dumped(answer);
        send_and_forget(exchange->mcp, NULL, json_text(text));
    }
}

static int read_stream(struct reader *reader, struct upstream_request request, struct strv *headers,
                       struct rts_err *err)
{
    request.has_enough = read_events;
    request.between_reads = answer_server;
    request.context = reader;
    struct mcp_exchange *exchange = reader->exchange;
    if (send_on_terms(exchange->mcp, request, headers, &exchange->reply->http, err) < 0 &&
        !has_answer(reader))
        return -1;
    read_to_end(reader);
    return 0;
}

/*
 * A server may close its stream before the answer, or lose the connection. If its events have ids,
 * the rest is fetched with GET, which runs nothing again. The call's deadline ends the polling.
 */
static int resume_stream(struct reader *reader, int r, struct rts_err *err)
{
    const struct mcp *mcp = reader->exchange->mcp;
    const struct mcp_reply *reply = reader->exchange->reply;
    struct sse *events = &reader->events;
    while ((r == 0 || str_eq(err->reason, "reset")) && mcp_is_accepted(reply) &&
           !has_answer(reader) && mcp_is_header_word(buf_span(&events->id))) {
        int64_t pause_ms = MCP_POLL_MS;
        IGNORE(text_to_int(buf_str(&events->retry), 0, INT32_MAX, &pause_ms));
        deadline_t next = deadline_in(MAX(pause_ms, MCP_MIN_POLL_MS));
        answer_server(reader);
        if (wait_until(MIN(next, mcp->upstream.deadline)) < 0)
            return rts_fail(err, RTS_CANCELLED, "the call was cancelled");

        AUTO_STRV headers = { 0 };
        strv_addf(&headers, "Last-Event-ID: %s", events->id.data);
        buf_resize(&events->data, 0);
        events->at = events->line = 0;
        r = read_stream(reader, (struct upstream_request){ .method = "GET" }, &headers, err);
        /*
         * A failure here, so that no caller takes the status for a reason to send the call again.
         */
        if (r == 0 && !mcp_is_accepted(reply))
            return mcp_fail(mcp, reply, err);
    }
    return r;
}

/* A modern server wants parts of the request repeated in headers. */
static int add_modern_headers(struct mcp_message message, struct strv *headers, struct rts_err *err)
{
    jv params = message.params;
    strv_addf(headers, "Mcp-Method: %s", message.method);
    if (json_has(params, "name") &&
        mcp_header_add(headers, "Mcp-Name", json_get_text(params, "name"), err) < 0)
        return -1;
    return mcp_header_add_arguments(headers, message.schema, json_peek(params, "arguments"), err);
}

int mcp_http_exchange(struct mcp_exchange *exchange, struct rts_err *err)
{
    AUTO_STRV headers = { 0 };
    if (json_get_bool(exchange->mcp->terms, "modern") &&
        add_modern_headers(exchange->message, &headers, err) < 0)
        return -1;
    CLEANUP(reader_free) struct reader reader = { exchange };
    struct upstream_request post = {
        .body = json_text(exchange->text),
        .repeat = str_eq(exchange->message.method, "tools/call") ? REPEAT_NEVER : REPEAT_FREELY,
    };
    return resume_stream(&reader, read_stream(&reader, post, &headers, err), err);
}

void mcp_send_farewell(const struct mcp *mcp)
{
    send_and_forget(mcp, "DELETE", span_of("")); /* a server may refuse, and let it expire */
}
