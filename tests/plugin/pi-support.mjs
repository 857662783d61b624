// What the tests of Pi mode share. Unless it is told otherwise, the worker is session/worker.sh,
// which runs each turn's text as a shell command.
import fs from "node:fs";
import { PiSandboxRuntime } from "rts-plugin";
import { MODEL_URL, newConfig, T } from "./support.mjs";

export const CHANNEL = "discord:1";
export const ANN = { id: "1", name: "Ann", principalId: "p-ann" };
export const PNG =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

// The TypeScript examples of an installed doc.
export function examplesOf(doc) {
    const text = fs.readFileSync(`${process.env.RTS_PREFIX}/share/doc/rts/${doc}`, "utf8");
    return [...text.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
}

export function piOptions(more = {}) {
    const { uid, gid, runRoot, workspaceRoot, stateFile } = newConfig();
    return {
        ...{ uid, gid, runRoot, workspaceRoot, stateFile },
        partyDir: `${workspaceRoot}-party`,
        profiles: { chat: { model: "claude-sonnet-4-6" }, other: { model: "m" } },
        upstream: MODEL_URL,
        oauthToken: () => "sk-ant-oat-test",
        workerDir: `${T}/worker`,
        entrypoint: ["/bin/bash", "/opt/rts-pi/worker.sh"],
        limits: { require: "none" },
        ...more,
    };
}

// Calls `use` with a runtime, a function that runs a turn, and what the runtime has logged.
export async function withRuntime(more, use) {
    const log = [];
    const note = (level) => (fields, message) => log.push({ level, ...fields, message });
    const logger = { info: note("info"), warn: note("warn"), error: note("error") };
    const runtime = new PiSandboxRuntime(piOptions({ logger, ...more }));
    let turns = 0;
    const say = (text, turn) =>
        runtime.runTurn({
            ...{ channel: CHANNEL, profile: "chat", turnId: `t${++turns}`, author: ANN },
            ...{ text, images: [], ...turn },
        });
    try {
        await use({ runtime, say, log });
    } finally {
        await runtime.stopBrokers();
    }
}
