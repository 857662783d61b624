// One run of a program: how it is started, and what its result means. See rts(7).
import { closeSync } from "node:fs";
import { openConfig, type RtsOptions, warn } from "./config.ts";
import { type Failure, RtsError } from "./error.ts";
import { findProgram } from "./programs.ts";

export type Line = Record<string, unknown>;

export interface Command {
    program: string;
    args: readonly string[];
    /** Goes to stdin. */
    request?: object | undefined;
    /** For a program under --host that takes many requests, and gives a result for each. */
    dialogue?: { begin(send: (line: object) => void): void; receive(result: Line): void };
    /** By default ours, where the secrets that a config names are. */
    env?: NodeJS.ProcessEnv;
    /** For a server, which prints its result and stays. */
    onReady?(result: Line): void;
    onStderr?(text: string): void;
}

export interface Ending {
    result: Line | undefined;
    /** The exit status, the signal, or why it did not start. */
    status: string;
    stderr: string;
}

interface SpawnOptions {
    stdio: ("pipe" | number)[];
    env: NodeJS.ProcessEnv;
}

const PASSED_CONFIG = "/proc/self/fd/3";

/** Calls `start` with what `spawn` or `spawnSync` needs. */
export function launch<T>(
    command: Command,
    { binDir, config, user }: RtsOptions,
    start: (path: string, args: string[], options: SpawnOptions) => T,
): T {
    const path = findProgram(command.program, binDir);
    const passed = typeof config === "object" ? [openConfig(config)] : [];
    const args = [
        ...(config === undefined
            ? []
            : ["--config", typeof config === "string" ? config : PASSED_CONFIG]),
        ...(user === undefined ? [] : ["--user", user]),
        ...command.args,
    ];
    // However this process dies, its end of the child's stdout closes, and the child cancels.
    const env = { ...(command.env ?? process.env), RTS_CANCEL_UNREAD: "1" };
    try {
        return start(path, args, { stdio: ["pipe", "pipe", "pipe", ...passed], env });
    } finally {
        for (const fd of passed) closeSync(fd);
    }
}

export function parseLine(text: string): Line | undefined {
    try {
        const value: unknown = JSON.parse(text);
        return typeof value === "object" && value !== null ? (value as Line) : undefined;
    } catch {
        return undefined;
    }
}

/** The result if it is `ok`; otherwise throws. */
export function conclude<T>(command: Command, ending: Ending, options: RtsOptions): T {
    const { ok, error, warnings, ...rest } = ending.result ?? {};
    if (Array.isArray(warnings)) for (const warning of warnings) warn(options, String(warning));
    if (ok === true) return { ok, ...rest } as T;
    if (ok === false) {
        const failure = error as Failure;
        // The cause names a path of the host's, so it is only on stderr, before the last line.
        const cause = failure.reason === "withheld" && ending.stderr.trim().split("\n").at(-2);
        if (cause) warn(options, cause);
        const message = failure.message.replace(`${PASSED_CONFIG}: `, "options: ");
        throw new RtsError({ ...failure, message }, rest);
    }
    const said = ending.stderr.trim().split("\n").at(-1);
    throw new RtsError({
        code: "system",
        message: `${command.program} gave no result (${ending.status})${said ? `: ${said}` : ""}`,
    });
}
