// Many turns against an endpoint that misbehaves: node load.mjs TURNS CHANNELS SEED [service]
// Run it as the first process of a PID namespace, where whatever a turn leaves behind shows.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { json, text } from "node:stream/consumers";
import { eventually, processes, startService } from "./service.mjs";

const [turns, channels, seed] = process.argv.slice(2).map(Number);
const isService = process.argv[5] === "service";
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
const seen = { faults: {}, outcomes: {}, late: 0, cgroups: false };
const count = (table, key) => Object.assign(table, { [key]: (table[key] ?? 0) + 1 });

const attempts = {};
const lastFault = {};
function answer({ messages }, response) {
    const id = JSON.parse(messages.findLast(({ role }) => role === "user").content).message;
    count(attempts, id);
    seen.cgroups ||= cgroupsOf(config.runRoot).length > 0;
    const names = Object.keys(faults);
    const fault = names[draw(`${id} ${attempts[id]}`) % (5 * names.length)];
    lastFault[id] = fault;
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
// A turn sweeps up after others in its runRoot, which would hide a leak. So every other lane has
// one to itself, and is inspected after each turn.
function makeLane(number) {
    const alone = !isService && number % 2 === 1;
    const runRoot = alone ? `${config.runRoot}-${number}` : config.runRoot;
    const path = `${process.env.RTS_CONFIG}.${number}`;
    fs.writeFileSync(path, JSON.stringify({ ...config, runRoot, modelUrl, callTimeoutMs: 2000 }));
    return { alone, runRoot, path };
}

// They are made in ours, or in one for the account there; under v2, beside ours. Under v1 a
// sandbox has one for each controller, so this gives those of the controller that has the most.
function cgroupsOf(runRoot) {
    const prefix = `rts-${createHash("sha256").update(runRoot).digest("hex").slice(0, 12)}-`;
    return [...fs.readFileSync("/proc/self/cgroup", "utf8").matchAll(/:(.*):(.*)/g)]
        .map(
            ([, controller, path]) =>
                `/sys/fs/cgroup/${controller}${path.replace(/rts-host$/, "")}`,
        )
        .flatMap((dir) => [dir, `${dir}/rts-${config.uid ?? process.getuid()}`])
        .map((dir) => (fs.existsSync(dir) ? fs.readdirSync(dir) : []))
        .map((names) => names.filter((name) => name.startsWith(prefix)))
        .reduce((most, names) => (names.length > most.length ? names : most), []);
}

function assertClean(runRoot) {
    assert.deepEqual(fs.readdirSync(runRoot), [], "run directories are left");
    assert.deepEqual(cgroupsOf(runRoot), [], "cgroups are left");
}

async function askProgram(request, lane) {
    const child = spawn("rts-turn", ["--config", lane.path]);
    child.stdin.end(request);
    // The pipes end only when no process holds them.
    const [out, said, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
    ]);
    assert.doesNotMatch(said, /Sanitizer|runtime error/);
    assert.equal(status, JSON.parse(out).ok ? 0 : 1, out);
    return out;
}

const lanes = Array.from({ length: AT_ONCE }, (_, number) => makeLane(number));
const service = isService && (await startService(["--config", lanes[0].path]));
function askService(request) {
    const socket = net.connect(service.socket);
    socket.write(`${request}\n`);
    return text(socket);
}

const acknowledged = Array.from({ length: channels }, () => []);
async function runTurn(number, lane) {
    const id = `turn-${number}`;
    const channel = draw(id) % channels;
    const speaker = { id: `${number % 7}`, name: "Guest" };
    const request = JSON.stringify({ channel: `load:${channel}`, speaker, text: id, turnId: id });
    const out = await (service ? askService : askProgram)(request, lane);
    const reply = JSON.parse(out);
    assert.equal(reply.warnings, undefined);
    if (reply.ok) assert.equal(reply.text, `Noted ${id}`);
    else assert.match(reply.error.code, /^(upstream|timeout)$/, out);
    // A busy machine can make a sound call late, but cannot make it fail.
    if (reply.error?.code === "upstream") assert.ok(lastFault[id], out);
    if (!reply.ok && !lastFault[id]) seen.late++;
    if (lane.alone) assertClean(lane.runRoot);
    if (reply.ok) acknowledged[channel].push(id);
    count(seen.outcomes, reply.error?.code ?? "ok");
}

let next = 0;
function runUntil(end) {
    return Promise.all(
        lanes.map(async (lane) => {
            while (next < end) await runTurn(next++, lane);
        }),
    );
}

// What the service holds once only its spare sandboxes are left. Reading that needs root.
async function measureIdle() {
    const spares = config.serve.spareSandboxes;
    const named = (name) => processes().filter((each) => each.name === name).length;
    const left = () => ({
        workers: named("worker"),
        fronts: named("rts-front"),
        cgroups: cgroupsOf(config.runRoot).length,
        directories: fs.readdirSync(config.runRoot).length - 1, // one is the socket
    });
    // A runner that has served a turn has a second rts-front, which forks the others.
    await eventually(
        left,
        ({ workers, fronts, cgroups, directories }) =>
            workers >= spares &&
            workers <= 2 * spares &&
            fronts <= 2 * workers &&
            cgroups === workers &&
            directories === workers,
    );
    const lasting = processes().filter(({ pid, parent }) => [pid, parent].includes(service.pid));
    const descriptorsOf = (pid) => fs.readdirSync(`/proc/${pid}/fd`).length;
    const held = lasting.map(({ pid, role, privateKiB }) => [
        role,
        { pid, privateKiB, descriptors: descriptorsOf(pid) },
    ]);
    const forks = processes().filter((each) => ["runners", "monitors"].includes(each.role));
    return {
        turns: next,
        // Each spare has a runner, its keeper, a monitor, bwrap and a worker, beside its fronts.
        processes: processes().length - 5 * named("worker") - named("rts-front"),
        largestFork: {
            privateKiB: Math.max(...forks.map(({ privateKiB }) => privateKiB)),
            descriptors: Math.max(...forks.map(({ pid }) => descriptorsOf(pid))),
        },
        ...Object.fromEntries(held),
    };
}

// The margins are for spare processes, kept connections and the allocator, whatever the run's size.
function assertFlat(first, last) {
    const both = JSON.stringify([first, last]);
    assert.ok(last.processes <= first.processes + 8, both);
    for (const role of [
        "master",
        "pool",
        "monitors",
        "runners",
        "fronts",
        "admission",
        "largestFork",
    ]) {
        const [before, after] = [first[role], last[role]];
        assert.equal(after.pid, before.pid, `${role} was replaced`);
        assert.ok(after.descriptors <= before.descriptors + (role === "pool" ? AT_ONCE : 8), both);
        assert.ok(after.privateKiB <= before.privateKiB + 1024, both);
    }
}

if (service) {
    await runUntil(Math.max(2 * AT_ONCE, turns / 10));
    const first = await measureIdle();
    await runUntil(turns);
    seen.idle = [first, await measureIdle()];
    assertFlat(...seen.idle);
    assert.equal(await service.stop(), "");
}
await runUntil(turns);

assert.deepEqual(processes(), [], "processes are left");
assertClean(config.runRoot);
await eventually(
    () => ({ connections }),
    () => connections === 0,
);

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
        saved.slice(-Math.max(10, replies.length)).map((id) => `Noted ${id}`),
    );
});
console.log(JSON.stringify(seen));
server.close();
