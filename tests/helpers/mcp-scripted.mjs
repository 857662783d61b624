// An MCP server that does what no SDK can be made to: node mcp-scripted.mjs DIR
//
// DIR/script.json maps a method to a reply, or to a list of them whose last repeats. By default it
// is a server with a handshake and no session. A reply has one of
//   result: JSON    error: JSON    chunks: [TEXT, ...]    reset: true
// and may have status, headers, id, and open (the response never ends). In chunks, @ID is the
// request's id. Anywhere, @N counts the requests of that method.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./mcp-http.mjs";

const dir = process.argv[2];
const unknown = { error: { code: -32601, message: "Method not found" } };
const defaults = {
    initialize: { result: { protocolVersion: "2025-06-18", capabilities: {} } },
    "notifications/initialized": { status: 202, chunks: [] },
    "tools/call": { result: { content: [{ type: "text", text: "Done." }] } },
};

function replyTo(method) {
    const seen = fs.readFileSync(`${dir}/requests.jsonl`, "utf8").trim().split("\n");
    const count = seen.filter((line) => JSON.parse(line).method === method).length;
    const script = fs.readFileSync(`${dir}/script.json`, "utf8").replaceAll("@N", count);
    const replies = [JSON.parse(script)[method] ?? defaults[method] ?? unknown].flat();
    return replies[Math.min(count, replies.length) - 1];
}

serve(dir, async (request, response, body) => {
    const { status, headers, chunks, reset, open, ...rest } = replyTo(
        body?.method ?? request.method,
    );
    if (reset) return response.socket.destroy();
    const type = chunks ? "text/event-stream" : "application/json";
    response.writeHead(status ?? 200, { "content-type": type, ...headers });
    if (!chunks) return response.end(JSON.stringify({ jsonrpc: "2.0", id: body?.id, ...rest }));
    for (const chunk of chunks) {
        response.write(chunk.replaceAll("@ID", body?.id));
        await sleep(5);
    }
    if (!open) response.end();
});
