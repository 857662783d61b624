// Taking back what the file tools wrote; see rts-fs(1). This is the host's, never a model's.
import { resolve } from "node:path";
import type { ProgramOptions } from "./config.ts";
import { badConfig } from "./error.ts";
import { flag, namedFlags, refuseUnknown } from "./flags.ts";
import { run } from "./run.ts";
import { type CallContext, programOptions } from "./tool.ts";
import { fsCommand, nameListFlags, realRoot } from "./workspace.ts";

export interface CheckpointOptions extends ProgramOptions {
    /** Where the copies are kept, outside the root. It is made if need be. */
    dir: string;
    /** How many of a session's turns with changes are kept; by default 20. */
    maxTurns?: number | undefined;
    /** The largest file that is copied; by default 1,000,000. */
    maxFileBytes?: number | undefined;
    /** The names that a rewind refuses to touch. Give the same as to the tools. */
    deny?: readonly string[] | undefined;
}

export type SessionChoice = Pick<CallContext, "sessionId" | "signal">;

export interface RewindOptions extends SessionChoice {
    /** Only report what would be done. */
    dryRun?: boolean | undefined;
    /** Also put back files that something else has changed since. */
    force?: boolean | undefined;
}

export interface Checkpoint {
    /** A number, if it is written as one. */
    turn: number | string;
    paths: string[];
}

export interface RewindReport {
    dryRun: boolean;
    restored: string[];
    deleted: string[];
    skipped: { path: string; reason: "changed-since" | "not-a-file" | "too-large" }[];
}

const LIMITS = ["maxTurns", "maxFileBytes"] as const;
const OPTIONS = ["dir", "deny", ...LIMITS, "binDir", "user", "onWarning"];
const SESSION = ["sessionId", "signal"];

/** Each method rejects with an RtsError. */
export class WorkspaceCheckpoints {
    readonly root: string;
    /** What makes rts-fs keep these checkpoints. */
    readonly flags: readonly string[];
    readonly #options: CheckpointOptions;

    constructor(root: string, options: CheckpointOptions) {
        if (!options?.dir) throw badConfig("dir: checkpoints need a directory outside the root");
        refuseUnknown("WorkspaceCheckpoints", options, OPTIONS);
        this.root = realRoot(root);
        this.flags = ["--state", resolve(options.dir), ...namedFlags(options, LIMITS)];
        this.#options = options;
    }

    /** The turns that changed files, oldest first. */
    async list(options: SessionChoice = {}): Promise<Checkpoint[]> {
        refuseUnknown("list", options, SESSION);
        const result = await this.#ask<{ checkpoints: Checkpoint[] }>("checkpoints", options);
        return result.checkpoints.map(({ turn, paths }) => ({
            turn: /^(?:0|[1-9]\d{0,14})$/.test(String(turn)) ? Number(turn) : turn,
            paths,
        }));
    }

    /** Puts the files back as they were before `toTurn`, and forgets that turn and later ones. */
    async rewind(toTurn: number | string, options: RewindOptions = {}): Promise<RewindReport> {
        refuseUnknown("rewind", options, [...SESSION, "dryRun", "force"]);
        if (toTurn === undefined || toTurn === null) throw badConfig("rewind: needs a turn");
        const request = { toTurn, dryRun: options.dryRun, force: options.force };
        const { dryRun, restored, deleted, skipped } = await this.#ask<RewindReport>(
            "rewind",
            options,
            request,
        );
        return { dryRun, restored, deleted, skipped };
    }

    async clear(options: SessionChoice = {}): Promise<void> {
        refuseUnknown("clear", options, SESSION);
        await this.#ask("clear", options);
    }

    #ask<T>(operation: string, { sessionId, signal }: SessionChoice, request?: object): Promise<T> {
        const args = [
            ...flag("--root", this.root),
            ...this.flags,
            ...nameListFlags("deny", this.#options.deny),
            ...flag("--session", sessionId),
            operation,
        ];
        return run(fsCommand(args, request), { ...programOptions(this.#options), signal });
    }
}
