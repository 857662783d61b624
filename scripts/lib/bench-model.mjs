// A model for the benchmarks that rts-standin cannot serve: node bench-model.mjs KEY.pem CERT.pem
//
// It prints its HTTP and its HTTPS port. /hello answers at once. /note changes one note and then
// replies at length. /held keeps every call waiting; GET /count says how many, and GET /release
// answers them.
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/** @type {http.ServerResponse[]} */
const held = [];
let notes = 0;

/** @param {object} message */
function completion(message) {
    const usage = { prompt_tokens: 1, completion_tokens: 1 };
    return JSON.stringify({ choices: [{ message: { role: "assistant", ...message } }], usage });
}

/** @param {string} request */
function noteTaker(request) {
    if (request.includes('"content":"Saved."'))
        return completion({ content: "Saved. ".repeat(1200) });
    const note = { scope: "channel", key: "0", text: `${++notes} ${"word ".repeat(300)}` };
    const call = { name: "memory_set", arguments: JSON.stringify(note) };
    return completion({ tool_calls: [{ id: "1", type: "function", function: call }] });
}

/**
 * @param {http.IncomingMessage} request
 * @param {http.ServerResponse} response
 */
async function answer(request, response) {
    const body = await text(request);
    const hello = completion({ content: "Hello." });
    if (request.url === "/held") held.push(response);
    else if (request.url === "/count") response.end(`${held.length}`);
    else response.end(request.url === "/note" ? noteTaker(body) : hello);
    if (request.url === "/release") for (const waiting of held.splice(0)) waiting.end(hello);
}

const [key, cert] = process.argv.slice(2).map((path) => fs.readFileSync(path));
for (const server of [http.createServer(answer), https.createServer({ key, cert }, answer)]) {
    await new Promise((listening) => server.listen(0, "127.0.0.1", 1024, () => listening(null)));
    console.log(/** @type {import("node:net").AddressInfo} */ (server.address()).port);
}
