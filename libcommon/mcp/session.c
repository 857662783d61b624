/*
 * Finds out how a server wants to be spoken to. That is done with requests that change nothing, so
 * that no fallback ever repeats a tool call. Distrusts what the server wants sent back to it.
 */
#include "mcp/mcp.h"

#include "mcp/headers.h"

void mcp_free(struct mcp *mcp)
{
    upstream_close(&mcp->upstream);
    jv_free(mcp->terms);
}

static void remember(const struct mcp *mcp, jv terms)
{
    json_set(mcp->sessions, mcp->upstream.endpoint->server, terms);
}

/* Such a status is about the URL, the key or the server's health: any request would get it. */
static bool is_no_verdict(const struct mcp_reply *reply)
{
    int64_t status = reply->http.status;
    return status / 100 == 3 || status == 401 || status == 429 || (status >= 502 && status <= 504);
}

static bool offers_handshake(jv versions)
{
    JSON_EACH(it, versions)
        if (json_str(it.value) && strcmp(json_str(it.value), MCP_HANDSHAKE_VERSION) <= 0)
            return true;
    return false;
}

/* The versions that an error offers in place of ours. Lent. */
static jv supported_instead(const struct mcp_reply *reply)
{
    return json_peek(json_peek(mcp_error(reply), "data"), "supported");
}

/* 1 for a modern server, 0 for one that may want a handshake, or -1. */
static int probe(struct mcp *mcp, struct rts_err *err)
{
    AUTO_MCP_REPLY reply = { 0 };
    json_replace_take(&mcp->terms,
                      JSON_OBJECT_OF("version", MCP_MODERN_VERSION, "modern", jv_true()));
    struct mcp_message discover = { "server/discover" };
    if (mcp_send(mcp, discover, &reply, err) < 0)
        return -1;
    /* Behind one URL, a server that is being upgraded may refuse a version that it lists. */
    if (json_contains(supported_instead(&reply), MCP_MODERN_VERSION) &&
        mcp_send(mcp, discover, &reply, err) < 0)
        return -1;
    if (json_contains(json_peek(mcp_result(&reply), "supportedVersions"), MCP_MODERN_VERSION))
        return 1;
    if (offers_handshake(supported_instead(&reply)))
        return 0;
    int64_t code = json_get_int(mcp_error(&reply), "code", 0);
    bool is_modern = code <= MCP_HEADER_MISMATCH && code >= MCP_UNSUPPORTED_VERSION;
    return is_modern || is_no_verdict(&reply) ? mcp_fail(mcp, &reply, err) : 0;
}

static int confirm(struct mcp *mcp, jv version, jv session, struct rts_err *err)
{
    if (!mcp_is_header_word(json_text(version)) ||
        (json_text(session).len > 0 && !mcp_is_header_word(json_text(session))))
        return rts_fail(err, RTS_UPSTREAM, "the server's version or session id is not valid");
    json_set(&mcp->terms, "version", version);
    if (json_text(session).len > 0)
        json_set(&mcp->terms, "session", session);

    AUTO_MCP_REPLY reply = { 0 };
    if (mcp_send(mcp, (struct mcp_message){ "notifications/initialized" }, &reply, err) < 0)
        return -1;
    /* Without a session there is nothing for the server to note, and some do not know the word. */
    bool matters = json_has(mcp->terms, "session");
    return matters && !mcp_is_accepted(&reply) ? mcp_fail(mcp, &reply, err) : 0;
}

static int shake_hands(struct mcp *mcp, struct rts_err *err)
{
    AUTO_MCP_REPLY reply = { 0 };
    JV_AUTO params =
        JSON_OBJECT_OF("protocolVersion", MCP_HANDSHAKE_VERSION, "capabilities",
                       json_give(jv_object()), "clientInfo", json_give(mcp_client_info()));
    json_replace_take(&mcp->terms, jv_object());
    if (mcp_send(mcp, (struct mcp_message){ "initialize", params }, &reply, err) < 0)
        return -1;
    jv version = json_peek(mcp_result(&reply), "protocolVersion");
    if (json_kind(version) != JSON_ABSENT)
        return confirm(mcp, version, json_peek(reply.http.headers, "mcp-session-id"), err);
    if (is_no_verdict(&reply))
        return mcp_fail(mcp, &reply, err);

    /* An endpoint that knows only tools/call. If that fails too, this may be the reason. */
    struct rts_err refusal = { 0 };
    mcp_fail(mcp, &reply, &refusal);
    json_set(&mcp->terms, "refusal", refusal.message);
    return 0;
}

/*
 * Over stdio the handshake comes first, because some older servers ignore any other first request,
 * and some exit. A server that is only modern refuses it, and goes on listening.
 */
static int greet_program(struct mcp *mcp, struct rts_err *err)
{
    if (shake_hands(mcp, err) < 0)
        return -1;
    JV_AUTO refusal = jv_copy(json_peek(mcp->terms, "refusal"));
    if (!jv_is_valid(refusal) || probe(mcp, err) > 0)
        return 0;
    return rts_fail(err, RTS_UPSTREAM, "the handshake failed: %s", json_text(refusal).data);
}

static int agree_on_terms(struct mcp *mcp, bool may_be_modern, struct rts_err *err)
{
    remember(mcp, jv_null());
    int r = may_be_modern && !mcp->program ? probe(mcp, err) : 0;
    if (r < 0 || (r == 0 && (mcp->program ? greet_program : shake_hands)(mcp, err) < 0))
        return -1;
    remember(mcp, mcp->terms);
    return 0;
}

/*
 * The one sign that a request was turned away unread. It should be a 404, but is often a 400. An
 * error that has our id may come from the tool itself, so there the status is not enough.
 */
static bool lost_session(const struct mcp *mcp, const struct mcp_reply *reply)
{
    int64_t status = reply->http.status;
    const char *body = buf_str(&reply->http.body);
    bool says_so = strcasestr(body, "session") || strcasestr(body, "not initialized");
    return json_has(mcp->terms, "session") && !json_has(reply->answer, "result") &&
           ((status == 404 && !reply->matched) || ((status == 404 || status == 400) && says_so));
}

int mcp_request(struct mcp *mcp, struct mcp_message message, struct mcp_reply *ret,
                struct rts_err *err)
{
    if (json_len(mcp->terms) == 0 && agree_on_terms(mcp, true, err) < 0)
        return -1;
    if (mcp_send(mcp, message, ret, err) < 0)
        return -1;
    if (lost_session(mcp, ret) &&
        (agree_on_terms(mcp, false, err) < 0 || mcp_send(mcp, message, ret, err) < 0))
        return -1;
    if (json_has(mcp->terms, "refusal") && !mcp_is_accepted(ret)) {
        rts_warn(err, "the handshake failed: %s", json_get_text(mcp->terms, "refusal").data);
        remember(mcp, jv_null());
    }
    return 0;
}
