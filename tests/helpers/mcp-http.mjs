// What the tests' MCP servers share.
import fs from "node:fs";
import http from "node:http";
import { text as readText } from "node:stream/consumers";

// Serves on loopback, with the URL in DIR/url and each request in DIR/requests.jsonl.
export function serve(dir, handle) {
    const server = http.createServer(async (request, response) => {
        const text = await readText(request);
        const body = text ? JSON.parse(text) : undefined;
        const { method: verb, url, headers } = request;
        const port = request.socket.remotePort;
        const seen = { verb, url, headers, text, body, port, method: body?.method ?? verb };
        fs.appendFileSync(`${dir}/requests.jsonl`, `${JSON.stringify(seen)}\n`);
        await handle(request, response, body);
    });
    server.listen(0, "127.0.0.1", () => {
        fs.writeFileSync(`${dir}/url.tmp`, `http://127.0.0.1:${server.address().port}`);
        fs.renameSync(`${dir}/url.tmp`, `${dir}/url`);
    });
}
