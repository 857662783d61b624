// The Pi worker: one channel's agent, in its sandbox, taking one turn at a time from the broker.

import fs from "node:fs";
import { type Agent, createAgent } from "./agent.ts";
import { MAX_POLL_FAILURES, POLL_PAUSE_MS } from "./bounds.ts";
import { isRefusal, send, startForwarder } from "./broker.ts";
import { log } from "./log.ts";
import { loadContent } from "./operator/content.ts";
import { AGENT_DIR } from "./places.ts";
import { holdsOthersPrivate } from "./privacy/readers.ts";
import { checked, Turn } from "./protocol.ts";
import { messageOf } from "./text.ts";
import { runTurn } from "./turn.ts";

const NO_TURN_YET = 408;
const TURN_IS_OVER = 409;

async function start(): Promise<Agent> {
    // Pi loads some code by relative paths, so this must be a place that nobody could write to.
    process.chdir(import.meta.dir);
    process.umask(0o077);
    for (const dir of [AGENT_DIR, process.env.HOME])
        if (dir) fs.mkdirSync(dir, { recursive: true });
    await startForwarder();
    const content = await loadContent(process.env.SANDBOX_PROFILE ?? "");
    return createAgent(content, process.env.SANDBOX_MODEL ?? "");
}

/** The next turn's packet, however long it takes. Throws if the broker stays away. */
async function nextPacket({ session }: Agent): Promise<string> {
    const handshake = {
        capabilities: { privateTo: true, readerRecords: true },
        privateHistory: holdsOthersPrivate(session.sessionManager.getBranch(), undefined),
    };
    for (let failures = 0; ; ) {
        try {
            await send("/worker/ready", handshake);
            return await send("/worker/next");
        } catch (error) {
            const isIdle = isRefusal(error, NO_TURN_YET);
            failures = isIdle ? 0 : failures + 1;
            if (failures > MAX_POLL_FAILURES) throw error;
            if (!isIdle) await Bun.sleep(POLL_PAUSE_MS);
        }
    }
}

async function serve(agent: Agent): Promise<never> {
    log("info", "ready", { model: agent.session.model?.id, tools: agent.toolNames });
    for (;;) {
        const turn = checked(Turn, JSON.parse(await nextPacket(agent)), "The turn");
        const result = await runTurn(agent, turn);
        await send("/worker/result", { turnId: turn.turnId, result }).catch((error) => {
            // Otherwise the host is still waiting, and an exit tells it at once.
            if (!isRefusal(error, TURN_IS_OVER)) throw error;
        });
    }
}

function die(msg: string, error: unknown): never {
    log("error", msg, { error: messageOf(error) });
    process.exit(1);
}

process.on("SIGTERM", () => process.exit(0)); // a container's first process has no default
process.on("unhandledRejection", (error) => log("error", "unhandled", { error: messageOf(error) }));
process.on("uncaughtException", (error) => die("the worker crashed", error));

const agent = await start().catch((error) => die("the worker cannot start", error));
await serve(agent).catch((error) => die("the worker cannot go on", error));
