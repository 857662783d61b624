// A worker that sends raw requests to its broker: rts-broker -- node socket.mjs FILE
//
// FILE has a JSON line for each request: {method?, path?, headers?, body? | text?}, or {raw}. With
// `keep` it is sent without waiting for its answer; {sleepUntil: PATH} waits for a file to have
// something in it, and {drop: true} hangs up the kept ones. The answers are the output's `answers`.
import fs from "node:fs";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

function wire(step) {
    if ("raw" in step) return step.raw;
    const body = step.text ?? JSON.stringify(step.body ?? { messages: [] });
    const headers = { host: "broker", "content-length": Buffer.byteLength(body), ...step.headers };
    const lines = Object.entries(headers).filter(([, value]) => value !== null);
    const head = lines.map(([name, value]) => `${name}: ${value}\r\n`).join("");
    return `${step.method ?? "POST"} ${step.path ?? "/model"} HTTP/1.1\r\n${head}\r\n${body}`;
}

function exchange(socket) {
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
    return new Promise((done) =>
        socket.on("close", () => {
            const [head, ...body] = Buffer.concat(chunks).toString().split("\r\n\r\n");
            done({
                status: Number(head.split(" ")[1] ?? 0),
                head,
                body: body.join("").slice(0, 9000),
            });
        }),
    );
}

const answers = [];
const kept = [];
for (const line of fs.readFileSync(process.argv[2], "utf8").split("\n").filter(Boolean)) {
    const step = JSON.parse(line);
    if (step.sleepUntil) {
        while (!fs.statSync(step.sleepUntil, { throwIfNoEntry: false })?.size) await sleep(10);
    } else if (step.drop) {
        await Promise.all(
            kept
                .splice(0)
                .map((socket) => new Promise((done) => socket.destroy().on("close", done))),
        );
    } else {
        const socket = net.connect(process.env.RTS_BROKER_SOCKET);
        const answer = exchange(socket);
        await new Promise((done) => socket.write(wire(step), done));
        if (step.trickle) setInterval(() => socket.write("x"), 500).unref();
        if (step.keep) kept.push(socket);
        answers.push(step.keep ? answer : await answer);
    }
}
console.log(JSON.stringify({ ok: true, answers: await Promise.all(answers) }));
