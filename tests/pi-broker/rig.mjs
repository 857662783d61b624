// Plays rts-session and the worker around a real rts-pi-broker, for the scenarios beside this file.
//
// It runs in the test's directory, beside the scripted endpoint's model/ and the config.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const KEY = process.env.MODEL_API_KEY;
export const MESSAGES = "/anthropic/v1/messages";
export const MIB = 1024 * 1024;
export const HI = { max_tokens: 100, messages: [{ role: "user", content: "hi" }] };
export const STREAM = { ...HI, stream: true };
export const MIA = { id: "42", name: "Mia", principalId: "p1" };
export const BOB = { id: "43", name: "Bob", principalId: "p2" };

const base = JSON.parse(fs.readFileSync(process.env.RTS_CONFIG, "utf8"));

export function jsonLines(path) {
    const text = fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
    return text.split("\n").slice(0, -1).map(JSON.parse);
}

export function script(...replies) {
    fs.writeFileSync("model/replies.jsonl", replies.map((r) => `${JSON.stringify(r)}\n`).join(""));
    fs.writeFileSync("model/requests.jsonl", "");
}

// The requests that the model has had.
export const seen = () =>
    jsonLines("model/requests.jsonl").map((one) => ({ ...one, body: JSON.parse(one.text) }));

export async function eventually(condition) {
    for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10))
        assert.ok(Date.now() < deadline, `never became true: ${condition}`);
}

export const eventsOf = (text) =>
    [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));

export const childrenOf = (pid) =>
    fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);

class Rig {
    lines = []; // all that the broker has said
    failuresSeen = 0;
    answers = {}; // for each kind of call, a function that gives its answer, or nothing for none yet

    async start(pi, top) {
        const upstream = fs.readFileSync("model/url", "utf8");
        const profiles = { main: { model: "fixed", mcp: pi.mcp?.map(({ name }) => name) } };
        const usual = { upstream, profiles, apiKey: { env: "MODEL_API_KEY" } };
        const config = { ...base, ...top, pi: { ...usual, ...pi } };
        fs.writeFileSync(process.env.RTS_CONFIG, JSON.stringify(config));
        this.owner = spawn("helpers/pi-owner", ["test:lobby", "main"], {
            stdio: ["pipe", "pipe", 2],
        });
        this.owner.stdin.on("error", () => {});
        this.ended = once(this.owner, "close");
        this.reader = readline.createInterface({ input: this.owner.stdout });
        this.reader.on("line", (text) => this.take(JSON.parse(text)));
        await eventually(() => this.lines.length > 0);
        assert.ok(this.lines[0].socket, JSON.stringify(this.lines));
        return Object.assign(this, this.lines[0]);
    }

    async take(line) {
        this.lines.push(line);
        if (line.done) this.done(line);
        const answer = line.call && (await this.answers[line.call]?.(line));
        if (answer) this.send({ id: line.id, ...answer });
    }

    send(...lines) {
        this.owner.stdin.write(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    }

    said(key, value) {
        return this.lines.filter((line) => key in line && (!value || line[key] === value));
    }

    // The error of the next failure event, which may come after the worker's answer.
    async nextFailure() {
        await eventually(() => this.said("event", "failure").length > this.failuresSeen);
        return this.said("event", "failure")[this.failuresSeen++].error;
    }

    order(order, rest, ...before) {
        this.send(...before, { order, ...rest });
        return new Promise((done) => {
            this.done = done;
        });
    }

    tryBind({ ms = 300_000, ...rest } = {}) {
        const deadline = Number(process.hrtime.bigint() / 1_000_000n) + ms;
        const turn = { turnId: "t1", speaker: MIA, thinking: "xhigh", deadline };
        return this.order("bind", { ...turn, ...rest });
    }

    async bind(turn) {
        assert.deepEqual(await this.tryBind(turn), { done: "bind", ok: true });
        return this;
    }

    unbind() {
        return this.order("unbind");
    }

    // Begins a request. Its `answer` is {status, headers, text, json, complete}.
    open(path, { method = "POST", headers } = {}) {
        const request = http.request({
            socketPath: this.socket,
            path,
            method,
            headers,
            agent: false,
        });
        request.text = "";
        request.answer = new Promise((done) => {
            request.on("error", () => request.res || done({ status: 0 }));
            request.on("response", (response) => {
                response.setEncoding("utf8").on("error", () => {});
                response.on("data", (chunk) => {
                    request.text += chunk;
                });
                response.on("close", () => {
                    const { statusCode: status, headers, complete } = response;
                    const isJson = complete && headers["content-type"] === "application/json";
                    const { text } = request;
                    done({ status, headers, text, complete, json: isJson && JSON.parse(text) });
                });
            });
        });
        return request;
    }

    begin(path, body, options) {
        const request = this.open(path, {
            method: body === undefined ? "GET" : "POST",
            ...options,
        });
        return request.end(typeof body === "object" ? JSON.stringify(body) : body);
    }

    ask(path, body, options) {
        return this.begin(path, body, options).answer;
    }

    async status(path, body, options) {
        return (await this.ask(path, body, options)).status;
    }

    // Sends a head that promises a body, and none of the body.
    promise(path, bytes) {
        const request = this.open(path, { headers: { "content-length": bytes } });
        request.flushHeaders();
        return request;
    }

    async stop() {
        this.owner.stdin.end();
        await this.ended;
        assert.ok(!JSON.stringify(this.said("event")).includes(KEY), "the key is in an event");
    }
}

let running;

// Stops the last broker, and starts one with these keys in "pi" and at the top of the config.
export async function start(pi = {}, top = {}) {
    await stop();
    running = await new Rig().start(pi, top);
    return running;
}

export async function stop() {
    await running?.stop();
}

export const bound = async (pi, top) => (await start(pi, top)).bind();

export async function run(scenarios) {
    await scenarios[process.argv[2]]();
    await stop();
    assert.deepEqual(
        running.lines.filter((line) => line.ok === false && !line.done),
        [],
    );
    process.exit(0);
}
