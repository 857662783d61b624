// A client on the official TypeScript SDK: mcp-client.mjs v1|auto COMMAND...
// It makes the calls on stdin, an array of {name, arguments, answer?, cancelAt?}, and prints what
// happened. `answer` is the person's, and `cancelAt` a file on whose appearance the call is cancelled.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [mode, command, ...args] = process.argv.slice(2);
const old = mode === "v1";
const sdk = old ? "@modelcontextprotocol/sdk/client" : "@modelcontextprotocol/client";
const { Client } = await import(old ? `${sdk}/index.js` : sdk);
const { StdioClientTransport } = await import(old ? `${sdk}/stdio.js` : `${sdk}/stdio`);

const client = new Client(
    { name: "test", version: "1.0.0" },
    { capabilities: { elicitation: {} }, versionNegotiation: { mode } },
);
const report = { questions: [], results: [] };
let answer;
client.onerror = (error) => {
    throw error;
};
client.setRequestHandler(
    old
        ? (await import("@modelcontextprotocol/sdk/types.js")).ElicitRequestSchema
        : "elicitation/create",
    ({ params }) => {
        report.questions.push(params.message);
        return answer === "accept" ? { action: answer, content: {} } : { action: answer };
    },
);
await client.connect(new StdioClientTransport({ command, args }));
report.version = client.getNegotiatedProtocolVersion?.();
report.tools = (await client.listTools()).tools;

for (const step of JSON.parse(fs.readFileSync(0, "utf8"))) {
    answer = step.answer;
    const params = { name: step.name, arguments: step.arguments };
    const stop = new AbortController();
    const options = { signal: stop.signal };
    const call = old
        ? client.callTool(params, undefined, options)
        : client.callTool(params, options);
    if (step.cancelAt) {
        while (!fs.existsSync(step.cancelAt)) await sleep(10);
        stop.abort();
    }
    report.results.push(
        await call.catch((error) => (step.cancelAt ? "cancelled" : Promise.reject(error))),
    );
}
await client.close();
console.log(JSON.stringify(report));
