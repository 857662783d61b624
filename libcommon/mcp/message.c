/* Writes one JSON-RPC message, and hands it to the server's transport. */
#include "mcp/transport.h"

static void exchange_free(struct mcp_exchange *exchange)
{
    jv_free(exchange->id);
    jv_free(exchange->text);
    jv_free(exchange->requests);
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

jv mcp_client_info(void)
{
    return JSON_OBJECT_OF("name", "rts", "version", RTS_VERSION);
}

int mcp_send(const struct mcp *mcp, struct mcp_message message, struct mcp_reply *ret,
             struct rts_err *err)
{
    JV_AUTO params = jv_copy(message.params);
    if (json_get_bool(mcp->terms, "modern"))
        json_set_take(&params, "_meta",
                      JSON_OBJECT_OF(MCP_META "protocolVersion", MCP_MODERN_VERSION,
                                     MCP_META "clientInfo", json_give(mcp_client_info()),
                                     MCP_META "clientCapabilities", json_give(jv_object())));
    CLEANUP(exchange_free)
    struct mcp_exchange exchange = { mcp, message, new_id(mcp, message.method), .reply = ret };
    JV_AUTO body = JSON_OBJECT_OF("jsonrpc", "2.0", "id", exchange.id, "method", message.method,
                                  "params", params);
    exchange.text = json_dumped(body);
    mcp_reply_free(ret);
    return (mcp->program ? mcp_stdio_exchange : mcp_http_exchange)(&exchange, err);
}
