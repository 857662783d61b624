#!/usr/bin/env node
// host.mjs TEXT: answers for an apiKey and a tool "clock" that are "host": true. See rts-host(7).
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @param {{ call: string, name?: string }} call Its speaker could choose a key for each guest. */
function answer(call) {
    if (call.call === "apiKey") return { value: process.env.MODEL_API_KEY };
    if (call.call === "tool" && call.name === "clock") {
        return { value: `${new Date().toISOString().slice(11, 16)} UTC` };
    }
    return { error: "unknown call" };
}

const turn = spawn("rts-turn", ["--host"], { stdio: ["pipe", "pipe", "inherit"] });
turn.stdin.on("error", () => {}); // it has exited, and its status says why
turn.on("close", (status) => {
    process.exitCode = status ?? 1;
});

/** @param {object} line */
const send = (line) => turn.stdin.write(`${JSON.stringify(line)}\n`);

send({ channel: "cli:example", speaker: { id: "1", name: "Mia" }, text: process.argv[2] });
for await (const line of createInterface({ input: turn.stdout })) {
    const message = JSON.parse(line);
    if ("call" in message) send({ id: message.id, ...answer(message) });
    else if (message.ok) console.log(message.text);
}
