// Runs a program, answering its calls, until it has exited.
import { type ChildProcess, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { type Command, conclude, type Ending, type Line, launch, parseLine } from "./command.ts";
import type { RtsOptions } from "./config.ts";
import { cancelled } from "./error.ts";
import type { HostCalls } from "./host-calls.ts";

/** Longer than a cancelled program can need to remove a container. */
const KILL_AFTER_MS = 30_000;
const STDERR_TAIL_CHARS = 2048;

export interface RunOptions extends RtsOptions {
    /** Cancels the run. The promise settles once the program has cleaned up. */
    signal?: AbortSignal | undefined;
}

/** Not node:readline, which also ends a line at characters that JSON leaves unescaped. */
function onLines(stream: Readable | null, receive: (line: Line) => void): void {
    let partial = "";
    stream?.setEncoding("utf8").on("data", (chunk: string) => {
        const [first = "", ...others] = chunk.split("\n");
        partial += first;
        for (const next of others) {
            const line = parseLine(partial);
            partial = next;
            if (line) receive(line);
        }
    });
}

function converse(child: ChildProcess, command: Command, host?: HostCalls): Promise<Ending> {
    const ending: Ending = { result: undefined, status: "", stderr: "" };
    const send = (line: object) => child.stdin?.write(`${JSON.stringify(line)}\n`);
    const ended = new Promise<Ending>((resolve) => {
        child.on("error", (error) => resolve({ ...ending, status: error.message }));
        child.on("close", (code, signal) =>
            resolve({ ...ending, status: signal ?? `status ${code}` }),
        );
    });
    // A program that refuses early stops reading, and its result says why.
    child.stdin?.on("error", () => {});
    child.stderr?.setEncoding("utf8").on("data", (chunk: string) => {
        ending.stderr = (ending.stderr + chunk).slice(-STDERR_TAIL_CHARS);
        command.onStderr?.(chunk);
    });
    onLines(child.stdout, (line) => {
        if (!("ok" in line)) return host?.receive(line, send);
        if (command.dialogue) return command.dialogue.receive(line);
        ending.result = line;
        if (line.ok === true) command.onReady?.(line);
    });
    if (command.request) send(command.request);
    command.dialogue?.begin(send);
    if (!host) child.stdin?.end();
    return ended;
}

export async function run<T>(command: Command, options: RunOptions, host?: HostCalls): Promise<T> {
    const { signal } = options;
    if (signal?.aborted) throw cancelled();
    // In a session of its own, so that Ctrl-C leaves it to this process to drain or to cancel.
    const child = launch(command, options, (path, args, how) =>
        spawn(path, args, { ...how, detached: true }),
    );
    let killer: NodeJS.Timeout | undefined;
    const cancel = () => {
        child.kill("SIGTERM");
        host?.close();
        killer = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
    };
    signal?.addEventListener("abort", cancel, { once: true });
    try {
        const ending = await converse(child, command, host);
        if (!ending.result && signal?.aborted) throw cancelled();
        return conclude(command, ending, options);
    } finally {
        signal?.removeEventListener("abort", cancel);
        clearTimeout(killer);
        host?.close();
        child.stdin?.destroy();
    }
}
