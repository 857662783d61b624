// A model that needs no script, for turns that run in any order or never finish:
// node note-taker.mjs URL-FILE
//
// It saves each message as a channel note, and then gives a reply that it never gives again.
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";

let replies = 0;
function answer({ messages }) {
    const said = JSON.parse(messages.findLast(({ role }) => role === "user").content).message;
    if (messages.at(-1).role === "tool") return { content: `Noted ${said} (${++replies})` };
    const note = JSON.stringify({ scope: "channel", key: said, text: said });
    return { tool_calls: [{ id: "c", function: { name: "memory_set", arguments: note } }] };
}

const server = http.createServer((request, response) =>
    json(request).then(
        (body) => response.end(JSON.stringify({ choices: [{ message: answer(body) }] })),
        () => response.destroy(),
    ),
);
server.listen(0, "127.0.0.1", () =>
    fs.writeFileSync(process.argv[2], `http://127.0.0.1:${server.address().port}/`),
);
