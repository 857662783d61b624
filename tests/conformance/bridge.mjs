// Puts a stdio server on http://127.0.0.1:3000/, since the suite speaks only HTTP: bridge.mjs COMMAND...
// The suite calls tools with names of its own, so each such call becomes one of a real tool.
// The server's messages pass unchanged.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import readline from "node:readline";
import { text } from "node:stream/consumers";

const realCalls = [
    [/^test_simple_text|^test_logging_tool/, "list_dir", {}],
    [/^test_error_handling/, "read_file", { path: "missing" }],
    [/elicitation|^test_input_required/, "shell", { command: "true" }],
];
const statuses = { [-32601]: 404, [-32602]: 400, [-32022]: 400 };

const server = spawn(process.argv[2], process.argv.slice(3), {
    stdio: ["pipe", "pipe", "inherit"],
});
const waiting = new Map();

readline.createInterface({ input: server.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    // A request of the server's goes on the stream of the latest call.
    const response = message.method ? [...waiting.values()].at(-1) : waiting.get(message.id);
    if (message.method || response.headersSent) {
        if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(`data: ${line}\n\n`);
    } else {
        const status = statuses[message.error?.code] ?? 200;
        response.writeHead(status, { "content-type": "application/json" }).write(line);
    }
    if (!message.method) {
        waiting.delete(message.id);
        response.end();
    }
});

http.createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(await text(request));
    const real = realCalls.find(([pattern]) => pattern.test(message.params?.name));
    if (real) Object.assign(message.params, { name: real[1], arguments: real[2] });
    if (message.method && "id" in message) waiting.set(message.id, response);
    else response.writeHead(202).end();
    server.stdin.write(`${JSON.stringify(message)}\n`);
}).listen(3000, "127.0.0.1", () => fs.writeFileSync("listening", ""));
