// Many turns against an endpoint that misbehaves: node load.mjs TURNS CHANNELS SEED
// Run it as the first process of a PID namespace, where whatever a turn leaves behind shows.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const [turns, channels, seed] = process.argv.slice(2).map(Number);
const AT_ONCE = 32;
assert.equal(process.pid, 1);
assert.ok(turns <= 256 * channels, "each turn leaves a note, and a channel holds 256");

// The same for a seed and a name, in whatever order the turns run.
const draw = (name) => createHash("sha256").update(`${seed} ${name}`).digest().readUInt32BE(0);

const faults = {
    stall() {},
    reset: (response) => response.socket.resetAndDestroy(),
    hangUp: (response) => response.socket.end(),
    halfBody: (response) =>
        response
            .writeHead(200, { "content-length": 99 })
            .write('{"choices":', () => response.destroy()),
    stalledBody: (response) => response.write('{"choices":'),
    garbage: (response) => response.end("<html>"),
    errorIn200: (response) => response.end('{"error":{"message":"no"}}'),
    400: (response) => response.writeHead(400).end(),
    429: (response) => response.writeHead(429, { "retry-after": 0 }).end(),
    503: (response) => response.writeHead(503).end(),
};
const seen = { faults: {}, outcomes: {} };
const count = (table, key) => Object.assign(table, { [key]: (table[key] ?? 0) + 1 });

const attempts = {};
function answer({ messages }, response) {
    const id = JSON.parse(messages.findLast(({ role }) => role === "user").content).message;
    count(attempts, id);
    const names = Object.keys(faults);
    const fault = names[draw(`${id} ${attempts[id]}`) % (5 * names.length)];
    if (fault) return count(seen.faults, fault) && faults[fault](response);
    const note = JSON.stringify({ scope: "channel", key: id, text: id });
    const message =
        messages.at(-1).role === "tool"
            ? { content: `Noted ${id}` }
            : { tool_calls: [{ id: "c", function: { name: "memory_set", arguments: note } }] };
    response.end(JSON.stringify({ choices: [{ message }] }));
}

let connections = 0;
const server = http.createServer((request, response) =>
    json(request).then(
        (body) => answer(body, response),
        () => response.destroy(),
    ),
);
server.on("connection", (socket) => socket.on("close", () => connections--) && connections++);
await once(server.listen(0, "127.0.0.1"), "listening");
const config = JSON.parse(fs.readFileSync(process.env.RTS_CONFIG));
const modelUrl = `http://127.0.0.1:${server.address().port}/`;
fs.writeFileSync(
    process.env.RTS_CONFIG,
    JSON.stringify({ ...config, modelUrl, callTimeoutMs: 2000 }),
);

const acknowledged = Array.from({ length: channels }, () => []);
async function runTurn(number) {
    const id = `turn-${number}`;
    const channel = draw(id) % channels;
    const child = spawn("rts-turn");
    const speaker = { id: `${number % 7}`, name: "Guest" };
    child.stdin.end(JSON.stringify({ channel: `load:${channel}`, speaker, text: id, turnId: id }));
    // The pipes end only when no process holds them.
    const [out, said, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
    ]);
    const reply = JSON.parse(out);
    assert.doesNotMatch(said, /Sanitizer|runtime error/);
    assert.equal(status, reply.ok ? 0 : 1, out);
    assert.equal(reply.warnings, undefined);
    if (reply.ok) assert.equal(reply.text, `Noted ${id}`);
    else assert.match(reply.error.code, /^(upstream|timeout)$/, out);
    if (reply.ok) acknowledged[channel].push(id);
    count(seen.outcomes, reply.error?.code ?? "ok");
}

let next = 0;
await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
        while (next < turns) await runTurn(next++);
    }),
);

const processes = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name));
assert.deepEqual(processes, ["1"], "processes are left");
assert.deepEqual(fs.readdirSync(config.runRoot), [], "run directories are left");
for (let waited = 0; connections > 0; waited += await sleep(20, 20)) {
    assert.ok(waited < 30000, "connections are left");
}

// Exactly the acknowledged turns are saved, and the history is the last ten of them.
const state = (...argv) => JSON.parse(spawnSync("rts-state", argv).stdout);
acknowledged.forEach((ids, channel) => {
    const saved = state("notes", `load:${channel}`).notes.map(({ key }) => key);
    assert.deepEqual([...saved].sort(), ids.sort());
    const replies = state("history", `load:${channel}`).history.filter(
        ({ role }) => role === "assistant",
    );
    assert.deepEqual(
        replies.map(({ content }) => content),
        saved.slice(-10).map((id) => `Noted ${id}`),
    );
});
console.log(JSON.stringify(seen));
server.close();
