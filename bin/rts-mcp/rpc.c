/* Builds the envelopes of our messages. */
#include "rpc.h"

jv rpc_server_info(void)
{
    return JSON_OBJECT_OF("name", "rts-mcp", "version", RTS_VERSION);
}

void rpc_send(struct line_writer *out, const char *id, const char *method, jv params)
{
    JV_AUTO message =
        JSON_OBJECT_OF("jsonrpc", "2.0", "id", id, "method", method, "params", params);
    line_writer_add(out, message);
}

void rpc_answer_take(const struct request *request, jv result)
{
    if (request->is_modern) {
        if (!json_has(result, "resultType"))
            json_set(&result, "resultType", "complete");
        json_set_take(&result, "_meta",
                      JSON_OBJECT_OF(MCP_META "serverInfo", json_give(rpc_server_info())));
    }
    JV_AUTO message =
        JSON_OBJECT_OF("jsonrpc", "2.0", "id", request->id, "result", json_give(result));
    line_writer_add(request->out, message);
}

void rpc_refuse_with(const struct request *request, int code, const char *message, jv data)
{
    JV_AUTO error = JSON_OBJECT_OF("code", (int64_t)code, "message", message, "data", data);
    JV_AUTO answer = JSON_OBJECT_OF("jsonrpc", "2.0", "id", request->id, "error", error);
    line_writer_add(request->out, answer);
}
