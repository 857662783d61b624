// pi-roundtable-sandbox's Pi runtime, on rts-session(1), which enforces every rule.
import { AgentRunError, type ChannelKey, type Logger } from "pi-roundtable";
import type { Attachment, AttachmentRecords, PiImage } from "../../client/attachments.ts";
import type { Line } from "../../client/command.ts";
import { type Config, type RtsOptions, warn } from "../../client/config.ts";
import { messageOf, RtsError } from "../../client/error.ts";
import { findProgram } from "../../client/programs.ts";
import { runSync } from "../../client/run-sync.ts";
import type { RequestOptions, SessionOptions, SessionTurnResult } from "../../client/session.ts";
import type { PiThinkingLevel, SessionHooks } from "../../client/session-hooks.ts";
import { stateCommand } from "../../client/state.ts";
import { scrubDiagnostic } from "../../text/scrub.ts";
import { recordInstallation } from "./attachments.ts";
import { checkOptions, configOf, hooksOf, type PiSandboxRuntimeOptions } from "./options.ts";
import { Sessions } from "./sessions.ts";

export interface PiSandboxTurn extends RequestOptions {
    channel: ChannelKey;
    profile: string;
    turnId: string;
    /** `principalId`, by default the `id`, is who may read a private exchange. */
    author: { id: string; name: string; principalId?: string };
    text: string;
    images?: readonly PiImage[];
    /** Downloaded within the turn, in place of `collectPiAttachments`. */
    attachments?: readonly Attachment[];
}

export type PiSandboxTurnResult =
    | {
          ok: true;
          text: string;
          files: { name: string; data: Uint8Array }[];
          usage: SessionTurnResult["usage"];
          attachments?: AttachmentRecords;
      }
    /** Its `cause` is an RtsError, for `failureNotice`. */
    | { ok: false; error: AgentRunError };

export interface PiContainerStatus {
    state: "missing" | "running" | "stopped";
    image?: string;
    profile?: string;
}

const MAX_FAILURE_CHARS = 4000;
/** The session passes on all of a worker's output as `info`, even why it cannot start. */
const WORKER_ERROR = /^\{"time":\d+,"level":"error",/;

export class PiSandboxRuntime {
    /** What the options amount to; `state({ config })` backs up and erases with it. */
    readonly config: Config;
    readonly #rts: RtsOptions;
    readonly #hooks: SessionHooks;
    readonly #logger: Logger | undefined;
    readonly #image: string | undefined;
    readonly #sessions = new Sessions((channel) => this.#sessionOptions(channel));
    readonly #turns = new Map<ChannelKey, { cancel(): void; done: Promise<unknown> }>();
    /** Kept here, since a channel's session ends when its worker is idle. */
    readonly #levels = new Map<ChannelKey, PiThinkingLevel>();

    /** Throws an RtsError if an option is wrong, or the programs are missing. */
    constructor(options: PiSandboxRuntimeOptions) {
        checkOptions(options);
        const { binDir, logger } = options;
        this.#hooks = hooksOf(options);
        this.#logger = logger;
        this.#image = options.image;
        this.config = configOf(options, this.#hooks);
        const onWarning = logger && ((message: string) => logger.warn({}, message));
        this.#rts = { binDir, onWarning, config: this.config };
        for (const name of ["rts-session", "rts-pi-broker"]) findProgram(name, binDir);
        runSync(stateCommand("config"), this.#rts);
    }

    /** Never rejects. A second turn in a channel fails at once. */
    async runTurn(turn: PiSandboxTurn): Promise<PiSandboxTurnResult> {
        const { channel } = turn;
        if (this.#turns.has(channel)) {
            const cause = new RtsError({ code: "busy", message: "busy", retryable: true });
            return { ok: false, error: new AgentRunError("Channel is busy", { cause }) };
        }
        const own = new AbortController();
        const signal = turn.signal ? AbortSignal.any([own.signal, turn.signal]) : own.signal;
        const done = this.#run(turn, signal).finally(() => this.#turns.delete(channel));
        this.#turns.set(channel, { cancel: () => own.abort(), done });
        return done;
    }

    /** Resolves when the channel's worker is ready. A turn starts it anyway. */
    async start(channel: ChannelKey, profile: string): Promise<void> {
        await this.#sessions.use(channel, (session) => session.start(profile));
    }

    /** Cancels the channel's turn and ends its worker. The conversation stays. */
    async stop(channel: ChannelKey): Promise<void> {
        const turn = this.#turns.get(channel);
        turn?.cancel();
        await turn?.done;
        await this.#sessions.close(channel);
        this.#levels.delete(channel);
    }

    /** Stops the channel, and archives its conversation. */
    async startFresh(channel: ChannelKey): Promise<void> {
        await this.stop(channel);
        const { archived } = await this.#sessions.use(channel, (session) => session.fresh());
        this.#logger?.info({ channel, archived }, "Sandbox conversation archived");
    }

    /** A worker that has ended leaves no container, so it is `missing`, never `stopped`. */
    async status(channel: ChannelKey): Promise<PiContainerStatus> {
        if (!this.#sessions.has(channel)) return { state: "missing" };
        const { profile } = await this.#sessions.use(channel, (session) => session.status());
        if (profile === undefined) return { state: "missing" };
        return { state: "running", profile, ...(this.#image && { image: this.#image }) };
    }

    /** Stops every channel. Until then, a running worker keeps this process alive. */
    async stopBrokers(): Promise<void> {
        await Promise.all([...this.#turns.keys()].map((channel) => this.stop(channel)));
        await this.#sessions.closeAll();
    }

    /** The guest can put anything in it, links included. */
    sessionsDir(channel: ChannelKey): string {
        return this.#paths(channel).sessionsDir;
    }

    /** For `collectPiAttachments`. The guest can put anything in it, links included. */
    attachmentDir(channel: ChannelKey): string {
        const { attachmentDir } = this.#paths(channel);
        recordInstallation(attachmentDir, this.#rts);
        return attachmentDir;
    }

    async #run(turn: PiSandboxTurn, signal: AbortSignal): Promise<PiSandboxTurnResult> {
        const { channel, author: speaker, profile, turnId, images, attachments, onText } = turn;
        const request = { speaker, text: turn.text, profile, turnId, images, attachments };
        try {
            const result = await this.#sessions.use(channel, (session) =>
                session.turn(request, { signal, onText }),
            );
            const { text, files, usage, attachments: saved } = result;
            return { ok: true, text, files, usage, ...(saved && { attachments: saved }) };
        } catch (error) {
            return { ok: false, error: this.#report(turn, error) };
        }
    }

    #paths(channel: ChannelKey): { sessionsDir: string; attachmentDir: string } {
        return runSync(stateCommand("paths", channel), this.#rts);
    }

    #sessionOptions(channel: ChannelKey): SessionOptions {
        const { effort: judge } = this.#hooks;
        const effort: SessionHooks["effort"] =
            judge &&
            (async (text, context) => {
                const level = await judge(text, { ...context, level: this.#levels.get(channel) });
                if (!context.signal.aborted) this.#levels.set(channel, level);
                return level;
            });
        const logger = this.#logger;
        return {
            ...this.#rts,
            ...this.#hooks,
            effort,
            onWarning: logger && ((message) => logger.warn({ channel }, message)),
            onEvent: (event) => this.#log(event),
        };
    }

    #log({ event, level, fields, message }: Line): void {
        if (event !== "log") return;
        const { line = "" } = (fields ?? {}) as { line?: string };
        const severity = WORKER_ERROR.test(line) ? "error" : level;
        if (severity !== "info" && severity !== "warn" && severity !== "error") return;
        if (this.#logger) this.#logger[severity](fields as object, String(message));
        else if (severity === "error") warn({}, `${message}: ${JSON.stringify(fields)}`);
    }

    #report({ channel, turnId }: PiSandboxTurn, cause: unknown): AgentRunError {
        const code = cause instanceof RtsError ? cause.code : undefined;
        const message = scrubDiagnostic(messageOf(cause), MAX_FAILURE_CHARS);
        const outcome = { timedOut: code === "timeout", cancelled: code === "cancelled" };
        this.#logger?.error({ channel, turnId, code, message, ...outcome }, "sandbox turn failed");
        const summary = outcome.timedOut
            ? "Sandbox turn timed out"
            : `Sandbox turn failed: ${message}`;
        return new AgentRunError(summary, { cause });
    }
}
