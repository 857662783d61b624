/*
 * Reads the client's messages, which are hostile. A request with a version in its _meta is of the
 * era that began with 2026-07-28, and stands alone. Any other relies on an earlier initialize.
 */
#include "protocol.h"

#include "mcp/versions.h"

/* An empty "elicitation" means forms. A client may also have only URLs, which we cannot use. */
static bool shows_forms(jv capabilities)
{
    jv modes = json_peek(capabilities, "elicitation");
    return json_kind(modes) == JSON_OBJECT && (json_has(modes, "form") || !json_has(modes, "url"));
}

static jv our_capabilities(void)
{
    return JSON_OBJECT_OF("tools", json_give(jv_object()));
}

/* The tools follow from our flags, which may differ at the next start, so nothing is cached. */
static void answer_uncached_take(const struct request *request, jv result)
{
    if (request->is_modern) {
        json_set_take(&result, "ttlMs", json_integer(0));
        json_set(&result, "cacheScope", "private");
    }
    rpc_answer_take(request, result);
}

static void initialize(struct server *server, const struct request *request, jv params)
{
    const char *wanted = json_get_str(params, "protocolVersion");
    if (!wanted) {
        rpc_refuse(request, RPC_INVALID_PARAMS, "protocolVersion must be a string");
        return;
    }
    server->is_initialized = true;
    server->can_ask = shows_forms(json_peek(params, "capabilities"));
    const char *version = str_in(wanted, MCP_HANDSHAKE_VERSIONS) ? wanted : MCP_HANDSHAKE_VERSION;
    rpc_answer_take(request, JSON_OBJECT_OF("protocolVersion", version, "capabilities",
                                            json_give(our_capabilities()), "serverInfo",
                                            json_give(rpc_server_info())));
}

static void discover(struct server *server, const struct request *request, jv params)
{
    (void)server, (void)params;
    JV_AUTO versions = json_from_strings(STR_LIST(MCP_MODERN_VERSION));
    answer_uncached_take(request, JSON_OBJECT_OF("supportedVersions", versions, "capabilities",
                                                 json_give(our_capabilities())));
}

static void ping(struct server *server, const struct request *request, jv params)
{
    (void)server, (void)params;
    rpc_answer_take(request, jv_object());
}

static void list_tools(struct server *server, const struct request *request, jv params)
{
    (void)params;
    JV_AUTO tools = jv_array();
    LIST_EACH(tool, server->toolbox->tools)
        json_push(&tools, tool->definition);
    answer_uncached_take(request, JSON_OBJECT_OF("tools", tools));
}

static void call_tool(struct server *server, const struct request *request, jv params)
{
    const char *name = json_get_str(params, "name");
    const struct offered_tool *tool = toolbox_find(server->toolbox, name);
    JV_AUTO arguments =
        json_has(params, "arguments") ? jv_copy(json_peek(params, "arguments")) : jv_object();
    if (!tool) {
        JV_AUTO message = json_format("there is no tool \"%.64s\"", name ?: "");
        rpc_refuse(request, RPC_INVALID_PARAMS, json_str(message));
    } else if (json_kind(arguments) != JSON_OBJECT) {
        rpc_refuse(request, RPC_INVALID_PARAMS, "arguments must be an object");
    } else if (request->is_modern && json_has(params, "requestState")) {
        calls_resume(&server->calls, request, tool, arguments, params);
    } else {
        calls_add(&server->calls, request, tool, arguments);
    }
}

/* When a method may be called. */
enum { BEFORE_HANDSHAKE = 1, AFTER_HANDSHAKE = 2, MODERN = 4 };

static const struct method {
    const char *name;
    void (*handle)(struct server *server, const struct request *request, jv params);
    unsigned when;
} methods[] = {
    { "initialize", initialize, BEFORE_HANDSHAKE | AFTER_HANDSHAKE },
    { "ping", ping, BEFORE_HANDSHAKE | AFTER_HANDSHAKE },
    { "server/discover", discover, MODERN },
    { "tools/list", list_tools, AFTER_HANDSHAKE | MODERN },
    { "tools/call", call_tool, AFTER_HANDSHAKE | MODERN },
    { 0 },
};

/* Fills in the request's era and abilities. Returns false if it has refused the request. */
static bool read_meta(const struct server *server, jv meta, struct request *request)
{
    jv version = json_peek(meta, MCP_META "protocolVersion");
    jv capabilities = json_peek(meta, MCP_META "clientCapabilities");
    request->is_modern = json_kind(version) != JSON_ABSENT;
    request->can_ask = request->is_modern ? shows_forms(capabilities) : server->can_ask;
    if (!request->is_modern)
        return true;
    if (json_str(version) && !str_eq(json_str(version), MCP_MODERN_VERSION)) {
        JV_AUTO supported = json_from_strings(STR_LIST(MCP_MODERN_VERSION));
        JV_AUTO data = JSON_OBJECT_OF("supported", supported, "requested", version);
        rpc_refuse_with(request, MCP_UNSUPPORTED_VERSION, "unsupported protocol version", data);
        return false;
    }
    if (json_str(version) && json_kind(capabilities) == JSON_OBJECT)
        return true;
    rpc_refuse(request, RPC_INVALID_PARAMS,
               "_meta needs a string as " MCP_META "protocolVersion, and an object as " MCP_META
               "clientCapabilities");
    return false;
}

static void handle_request(struct server *server, struct request *request, const char *name,
                           jv params)
{
    if (!read_meta(server, json_peek(params, "_meta"), request))
        return;
    const struct method *method = methods;
    while (method->name && !str_eq(method->name, name))
        method++;
    unsigned now = request->is_modern       ? MODERN
                   : server->is_initialized ? AFTER_HANDSHAKE
                                            : BEFORE_HANDSHAKE;
    if (method->when & now)
        method->handle(server, request, params);
    else if (method->when & MODERN)
        rpc_refuse(request, RPC_INVALID_PARAMS,
                   method->when & AFTER_HANDSHAKE ? "send initialize first, or put " MCP_META
                                                    "protocolVersion in _meta"
                                                  : "_meta needs " MCP_META "protocolVersion");
    else
        rpc_refuse(request, RPC_METHOD_NOT_FOUND, "method not found");
}

static void handle_notification(struct server *server, const char *name, jv params)
{
    struct call *call = calls_find(&server->calls, json_peek(params, "requestId"));
    if (call && str_eq(name, "notifications/cancelled"))
        calls_cancel(&server->calls, call);
}

static bool is_id(jv id)
{
    return (json_kind(id) == JSON_STRING || json_kind(id) == JSON_NUMBER) &&
           json_size(id) <= SERVER_MAX_ID_BYTES;
}

static void handle_message(struct server *server, jv message)
{
    jv id = json_peek(message, "id"), params = json_peek(message, "params");
    const char *name = json_get_str(message, "method");
    struct request request = { &server->out, is_id(id) ? id : jv_null() };
    /* A response is never answered, or two peers could trade errors for ever. */
    if (!name &&
        (json_kind(json_peek(message, "result")) != JSON_ABSENT || json_has(message, "error")))
        calls_take_response(&server->calls, message);
    else if (json_kind(message) == JSON_ARRAY)
        rpc_refuse(&request, RPC_INVALID_REQUEST, "send one message on each line, not a batch");
    else if (!name || !str_eq(json_get_str(message, "jsonrpc"), "2.0"))
        rpc_refuse(&request, RPC_INVALID_REQUEST,
                   "a message needs \"jsonrpc\":\"2.0\" and a method");
    else if (json_kind(id) == JSON_ABSENT)
        handle_notification(server, name, params);
    else if (!is_id(id))
        rpc_refuse(&request, RPC_INVALID_REQUEST, "id must be a number or a short string");
    else if (calls_find(&server->calls, id))
        rpc_refuse(&request, RPC_INVALID_REQUEST, "an unfinished call has this id");
    else
        handle_request(server, &request, name, params);
}

void protocol_read(struct server *server, struct line_reader *in)
{
    const struct request unknown = { &server->out, jv_null() };
    struct span line;
    for (int r; (r = line_reader_next(in, &line)) != 0;) {
        struct rts_err err = { 0 };
        JV_AUTO message = jv_invalid();
        if (r < 0)
            rpc_refuse(&unknown, RPC_INVALID_REQUEST, "a message may have at most 32 MiB");
        else if (json_parse(line, NULL, &message, &err) < 0)
            rpc_refuse(&unknown, RPC_PARSE_ERROR, err.message);
        else
            handle_message(server, message);
    }
}
