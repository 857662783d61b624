// One channel's Pi agent: a running rts-session(1), and the requests that it has yet to answer.
import {
    type Attachment,
    type AttachmentOptions,
    type AttachmentRecords,
    type PiImage,
    plainAttachment,
} from "./attachments.ts";
import { type Command, conclude, type Line } from "./command.ts";
import type { RtsOptions } from "./config.ts";
import { cancelled } from "./error.ts";
import { flags } from "./flags.ts";
import { HostCalls, type HostOptions } from "./host-calls.ts";
import { run } from "./run.ts";
import { handlersOf, type PiThinkingLevel, type SessionHooks } from "./session-hooks.ts";
import type { TurnRequest, TurnResult } from "./turn.ts";

export interface SessionOptions extends RtsOptions, HostOptions, SessionHooks, AttachmentOptions {}

export interface SessionTurn extends Pick<TurnRequest, "speaker" | "text"> {
    /** A repeated one runs again. */
    turnId?: string | undefined;
    profile?: string | undefined;
    images?: readonly PiImage[] | undefined;
    attachments?: readonly Attachment[] | undefined;
}

export interface SessionTurnResult extends TurnResult {
    turnId: string;
    thinking: PiThinkingLevel;
    /** Their names are a stranger's to choose, but have no slash. */
    files: { name: string; data: Buffer }[];
    attachments?: AttachmentRecords;
}

export interface SessionStatus {
    channel: string;
    state: "stopped" | "starting" | "ready" | "busy";
    waiting: number;
    sessionsDir: string;
    attachmentDir: string;
    profile?: string;
    sandbox?: TurnResult["sandbox"];
}

export interface RequestOptions {
    /** Cancels the request. The promise settles once the session has cleaned up after it. */
    signal?: AbortSignal | undefined;
    /** More of what the model is writing. Only the result's `text` is the reply. */
    onText?: ((text: string) => void) | undefined;
}

interface Pending extends RequestOptions {
    resolve(result: Line): void;
    reject(error: unknown): void;
}

/** Requests run in the order they are made. Each rejects with an RtsError. */
export class Session {
    /** Resolves when the program and its worker are gone, for any reason. */
    readonly closed: Promise<void>;
    readonly #options: SessionOptions;
    readonly #command: Command;
    readonly #pending = new Map<unknown, Pending>();
    readonly #life = new AbortController();
    #send: (line: object) => void = () => {};
    #requests = 0;

    /** Starts the program, which keeps this process alive until `close`. */
    constructor(channel: string, options: SessionOptions = {}) {
        this.#options = options;
        this.#command = {
            program: "rts-session",
            args: ["--host", ...flags("--allow-cidr", options.allowCidrs), "--", channel],
            dialogue: {
                begin: (send) => {
                    this.#send = send;
                },
                receive: (result) => this.#receive(result),
            },
        };
        // The session takes a compactor for running until it has answered.
        const handlers = handlersOf(options, ({ id }) => this.#send({ id, error: "cancelled" }));
        const onEvent = (event: Line) => this.#announce(event);
        const host = new HostCalls(handlers, { ...options, onEvent });
        this.closed = run(this.#command, { ...options, signal: this.#life.signal }, host)
            .then(
                () => {},
                (error) => this.#life.abort(error),
            )
            .then(() => {
                for (const { reject } of this.#pending.values()) reject(this.#life.signal.reason);
            });
    }

    /** False once it is closing, or has failed. */
    get isOpen(): boolean {
        return !this.#life.signal.aborted;
    }

    async turn(turn: SessionTurn, options: RequestOptions = {}): Promise<SessionTurnResult> {
        const { id, name, principalId } = turn.speaker ?? {};
        const request = {
            ...turn,
            op: "turn",
            speaker: { id, name, principalId },
            images: turn.images?.map(({ data, mimeType }) => ({ data, mimeType })),
            attachments: turn.attachments?.map(plainAttachment),
        };
        type Encoded = Omit<SessionTurnResult, "files"> & {
            files: { name: string; data: string }[];
        };
        const result = await this.#ask<Encoded>(request, options);
        const files = result.files.map((file) => ({
            name: file.name,
            data: Buffer.from(file.data, "base64"),
        }));
        return { ...result, files };
    }

    /** Starts the worker ahead of a turn, and waits until it is ready. */
    start(profile?: string, options: RequestOptions = {}): Promise<SessionStatus> {
        return this.#ask({ op: "start", profile }, options);
    }

    /** Stops the worker, after the turns that were asked for. The next turn starts another. */
    stop(): Promise<SessionStatus> {
        return this.#ask({ op: "stop" });
    }

    /** Stops the worker and archives the conversation. */
    fresh(): Promise<SessionStatus & { archived: number }> {
        return this.#ask({ op: "fresh" });
    }

    /** Does not wait for the other requests. */
    status(): Promise<SessionStatus> {
        return this.#ask({ op: "status" });
    }

    /** Cancels every request, and ends the worker and the program. The conversation stays. */
    close(): Promise<void> {
        this.#life.abort(cancelled());
        return this.closed;
    }

    async #ask<T>(request: object, options: RequestOptions = {}): Promise<T> {
        const { signal } = options;
        this.#life.signal.throwIfAborted();
        if (signal?.aborted) throw cancelled();
        const requestId = String(++this.#requests);
        const cancel = () => this.#send({ op: "cancel", requestId: "cancel", target: requestId });
        signal?.addEventListener("abort", cancel);
        try {
            return this.#conclude(
                await new Promise<Line>((resolve, reject) => {
                    this.#pending.set(requestId, { ...options, resolve, reject });
                    this.#send({ ...request, requestId });
                }),
            );
        } finally {
            signal?.removeEventListener("abort", cancel);
            this.#pending.delete(requestId);
        }
    }

    #conclude<T>({ requestId: _id, ...result }: Line): T {
        return conclude(this.#command, { result, status: "", stderr: "" }, this.#options);
    }

    /** A failure that names no request is the session's own, or of a line that it could not read. */
    #receive(result: Line): void {
        try {
            if ("requestId" in result) this.#pending.get(result.requestId)?.resolve(result);
            else this.#conclude(result);
        } catch (error) {
            this.#life.abort(error);
        }
    }

    async #announce(event: Line): Promise<void> {
        const request = event.event === "text" ? this.#pending.get(event.requestId) : undefined;
        await Promise.all([this.#options.onEvent?.(event), request?.onText?.(String(event.text))]);
    }
}
