// Interrupts turns, and checks the channel after each: node crash.mjs SCENARIO WORKSPACE [ARGUMENT]
// The model is note-taker.mjs, so a committed turn is one note, one exchange and one stored reply.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import { json } from "node:stream/consumers";
import { eventually, processes, startService } from "./service.mjs";

const [scenario, workspace, argument] = process.argv.slice(2);
const channel = "test:lobby";
const committed = [];
const outcomes = { before: 0, after: 0 };

function openRequest(id) {
    const request = { channel, speaker: { id: "42", name: "Mia" }, text: id, turnId: id };
    fs.writeFileSync("request.json", JSON.stringify(request));
    return fs.openSync("request.json");
}

function run([command, ...args], id) {
    const stdin = openRequest(id);
    const result = spawnSync(command, args, { stdio: [stdin], encoding: "utf8" });
    fs.closeSync(stdin);
    assert.ifError(result.error);
    assert.doesNotMatch(result.stderr, /Sanitizer|runtime error|damaged/);
    return { ...result, reply: result.stdout.endsWith("\n") ? JSON.parse(result.stdout) : {} };
}

function succeed(argv, id) {
    const { status, stderr, reply } = run(argv, id);
    assert.equal(status, 0, `${id}: ${stderr}`);
    return reply;
}

// A file as any other reader would find it. One that is torn does not parse. The service makes a
// journal of zeros before it has anything to commit, and may remove a journal just after its reply.
function stored(name) {
    try {
        const bytes = fs.readFileSync(`${workspace}/${name}`);
        const isBlank = name === "rts-journal.json" && (bytes.length === 0 || bytes.includes(0));
        return isBlank ? undefined : JSON.parse(bytes);
    } catch (error) {
        if (error.code === "ENOENT") return undefined;
        throw error;
    }
}

function assertHolds(turns, notes, history) {
    const said = ({ role, content }) => (role === "user" ? JSON.parse(content).message : content);
    const exchanges = turns
        .slice(-Math.max(10, history.length / 2))
        .flatMap(({ id, text }) => [id, text]);
    assert.deepEqual(
        { notes: notes.map(({ key }) => key), history: history.map(said) },
        { notes: turns.map(({ id }) => id), history: exchanges },
    );
}

// What rts-state shows is the state before the turn or after it. Gives the saved reply, if any.
function inspect(id) {
    const { notes } = succeed(["rts-state", "notes", channel]);
    const { history } = succeed(["rts-state", "history", channel]);
    const text = notes.length > committed.length ? history.at(-1).content : undefined;
    assertHolds(text ? [...committed, { id, text }] : committed, notes, history);
    return text;
}

// After an attempt at turn `id` that printed `reply`, the host sends the same request again:
// first with `repeat`, if there is one, and then to rts-turn.
function recover(id, reply, repeat) {
    const journal = stored("rts-journal.json");
    for (const name of ["memory.json", "history.json"]) stored(name);
    const replies = journal?.replies ?? stored("rts-replies.json")?.replies ?? [];
    const saved = replies.find(({ turnId }) => turnId === id)?.reply.text;
    if ("ok" in reply) assert.equal(saved, reply.text, `${id} said ${JSON.stringify(reply)}`);
    // Reading finishes a commit too, so every other time that is left to the next turn.
    if (committed.length % 2) assert.equal(inspect(id), saved);
    outcomes[saved ? "after" : "before"]++;

    const repeated = repeat?.();
    const { text } = succeed(["rts-turn"], id);
    for (const earlier of [saved, repeated])
        assert.equal(text, earlier ?? text, "a repeated turnId gives the stored reply");
    committed.push({ id, text });
    assertHolds(committed, stored("memory.json"), stored("history.json"));
    assert.equal(stored("rts-journal.json"), undefined);
}

// Half of them in the first 10 ms, and the rest up to a little past the end of a turn.
function* killPoints(count, turnMicroseconds) {
    for (let i = 0, seed = 20240229; i < count; i++) {
        seed = (seed * 48271) % 2147483647;
        const share = seed / 2147483647;
        yield Math.round(i % 2 ? 10000 + share * 1.2 * turnMicroseconds() : share * 10000);
    }
}

function killAfter(microseconds, id) {
    const result = run(["kill-after", String(microseconds), "20000", "rts-turn"], id);
    assert.equal(result.status, 0, `a process outlived a kill after ${microseconds} µs`);
    return result.reply;
}

// The calls that a turn's main process makes, from the first of its commit on, as [name, nth].
function commitCalls(strace) {
    const names = "openat,write,fsync,renameat,renameat2,unlinkat,sync_file_range";
    recover("first", {});
    recover("traced", succeed([...strace, "-e", `trace=${names}`, "rts-turn"], "traced"));
    const counts = {};
    const calls = [...fs.readFileSync("trace", "utf8").matchAll(/^(\w+)\(/gm)].map(([, name]) => {
        counts[name] = (counts[name] ?? 0) + 1;
        return [name, counts[name]];
    });
    const firstStaged = calls.findIndex(([name]) => name === "sync_file_range");
    return calls.slice(firstStaged - 2).filter(([name]) => name !== "sync_file_range");
}

// Starts a turn, and kills `pid` that much later. Gives the turn's result.
function killDuringTurn(socket, id, pid, ms) {
    const stdin = openRequest(id);
    const caller = spawn("rts-turn", ["--via", socket], { stdio: [stdin, "pipe", "ignore"] });
    fs.closeSync(stdin);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
    try {
        process.kill(pid, "SIGKILL");
    } catch (error) {
        assert.equal(error.code, "ESRCH");
    }
    return json(caller.stdout);
}

const scenarios = {
    // The argument is how many kills. One in four is of rts-serve, and the others are of any of its
    // processes. Run it in a PID namespace whose first process reaps orphans.
    async service() {
        let service = await startService();
        let took = 20; // about how many milliseconds a turn takes
        Object.assign(outcomes, { interrupted: 0, victims: {} });
        for (let kill = 0; kill < Number(argument); kill++) {
            const id = `turn-${kill}`;
            const all = await eventually(processes, (all) =>
                all.some(({ name }) => name === "worker"),
            );
            const victim = kill % 4 ? all[randomInt(all.length)] : service;
            const [start, ms] = [performance.now(), 1.1 * took * Math.random()];
            const reply = await killDuringTurn(service.socket, id, victim.pid, ms);
            if (reply.ok) took = (took + performance.now() - start) / 2;
            if (victim.pid === service.pid) {
                await eventually(processes, (left) => left.length === 0);
                service = await startService();
            }
            const name = victim.role ?? "master";
            outcomes.victims[name] = (outcomes.victims[name] ?? 0) + 1;
            outcomes.interrupted += !reply.ok;
            assert.match(
                reply.error?.code ?? "ok",
                /^(ok|system|cancelled|worker_failed|sandbox_unavailable)$/,
                JSON.stringify(reply),
            );

            // Only this failure leaves it open whether the turn was saved.
            const isOpen = /repeat its turnId/.test(reply.error?.message);
            recover(id, isOpen ? {} : reply, () => {
                const via = ["rts-turn", "--via", service.socket];
                // A process that was killed just now may fail one more turn as it goes.
                return run(via, id).reply.text ?? succeed(via, id).text;
            });
            if (committed.length === 200) {
                // a channel holds 256 notes
                succeed(["rts-state", "purge", channel]);
                committed.length = 0;
            }
        }
        await service.stop();
        assert.deepEqual(processes(), [], "processes are left");
    },

    kills() {
        let took = 0;
        for (const point of killPoints(200, () => took)) {
            const id = `turn-${committed.length}`;
            const reply = killAfter(point, id);
            const [start, before] = [performance.now(), outcomes.before];
            recover(id, reply);
            if (outcomes.before > before) took = 1000 * (performance.now() - start);
        }
    },

    // With a worker that never ends by itself.
    survivors() {
        for (const point of killPoints(200, () => 40000))
            assert.deepEqual(killAfter(point, "never"), {});
    },

    // The argument is what strace does at the call: signal=KILL or error=EIO.
    faults() {
        const strace = ["strace", "-o", "trace"];
        for (const [name, nth] of commitCalls(strace)) {
            const id = `${name}-${nth}`;
            const inject = ["-e", `trace=${name}`, "-e", `inject=${name}:${argument}:when=${nth}`];
            const { reply, status } = run([...strace, ...inject, "rts-turn"], id);
            assert.ok(reply.ok !== false || (status === 2 && reply.error.code === "system"), id);
            recover(id, reply);
        }
    },

    // The argument is a small file system that holds the workspace. Each turn has one page more.
    full() {
        const filler = `${argument}/filler`;
        for (const pages of [0, 1, 2, 4, 8, 16, 24, 32]) {
            assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(1 << 22)), /ENOSPC/);
            fs.truncateSync(filler, fs.statSync(filler).size - pages * fs.statSync(filler).blksize);
            const id = `pages-${pages}`;
            const { reply, status } = run(["rts-turn"], id);
            assert.ok(reply.ok || (status === 2 && /No space left/.test(reply.error.message)), id);
            assert.equal(inspect(id), reply.text);
            fs.rmSync(filler);
            recover(id, reply);
        }
    },
};

await scenarios[scenario]();
console.log(JSON.stringify(outcomes));
