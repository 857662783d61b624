// Our side of --host: answers a program's calls for keys and tools. See rts-host(7).
import { scrubDiagnostic } from "../text/scrub.ts";
import type { Line } from "./command.ts";
import { type ProgramOptions, warn } from "./config.ts";
import { messageOf } from "./error.ts";

export type Answer = { value: unknown } | { refusal: string };
export type Handler = (call: Line, signal: AbortSignal) => Promise<Answer>;
export type Awaitable<T> = T | Promise<T>;

/** A request or a reply, as the config's `"screen": {"host": true}` asks about it. */
export interface Screening {
    stage: "request" | "reply";
    text: string;
    channel: string;
    speaker: { id: string; name: string; principalId: string };
}

export interface HostOptions extends ProgramOptions {
    /** Returns whether the text may pass. If it throws, the text may not. */
    screen?: ((question: Screening, signal: AbortSignal) => Awaitable<boolean>) | undefined;
    /** Hears of progress, such as `{event: "tool", name}`. Ignore events that you do not know. */
    onEvent?: ((event: Line) => void) | undefined;
}

/** Own keys only: "constructor" is a legal name for a tool or a server. */
export function hookNamed<T>(hooks: Readonly<Record<string, T>> | undefined, name: unknown) {
    return hooks && Object.hasOwn(hooks, String(name)) ? hooks[String(name)] : undefined;
}

/** The hook for a server's key has the server's name; one for a secret of its `env`, "NAME.VARIABLE". */
export function mcpKeyHook<T>(hooks: Readonly<Record<string, T>> | undefined, call: Line) {
    const { server, variable } = call;
    return hookNamed(hooks, variable === undefined ? server : `${server}.${variable}`);
}

/** Answers with one hook's key or not at all. What the hook throws may quote a key, so it stays. */
export async function answerWithKey(read: () => unknown): Promise<Answer> {
    let value: unknown;
    try {
        value = await read();
    } catch (error) {
        throw new Error(`it threw ${error instanceof Error ? error.name : typeof error}`);
    }
    if (typeof value !== "string") throw new Error("it gave no key");
    return { value };
}

export class HostCalls {
    readonly #handlers: ReadonlyMap<unknown, Handler>;
    readonly #options: HostOptions;
    readonly #pending = new Map<unknown, AbortController>();
    #closed = false;

    constructor(handlers: Record<string, Handler>, options: HostOptions) {
        const screen: Handler = async (call, signal) => {
            if (!options.screen) throw new Error("the option `screen` is not set");
            const allow = await options.screen(call as unknown as Screening, signal);
            return { value: { allow: allow === true } };
        };
        this.#handlers = new Map(Object.entries({ screen, ...handlers }));
        this.#options = options;
    }

    receive(line: Line, send: (answer: object) => void): void {
        if (this.#closed) return;
        if ("call" in line) void this.#answer(line, send);
        else if ("cancel" in line) this.#pending.get(line.cancel)?.abort();
        else if ("event" in line) void this.#announce(line);
    }

    /** Aborts the calls that are running, and starts no more. */
    close(): void {
        this.#closed = true;
        for (const call of this.#pending.values()) call.abort();
    }

    async #answer(line: Line, send: (answer: object) => void): Promise<void> {
        const { id } = line;
        const call = new AbortController();
        this.#pending.set(id, call);
        try {
            const handler = this.#handlers.get(line.call);
            if (!handler) throw new Error("this host does not answer such calls");
            const answer = await handler(line, call.signal);
            if (!call.signal.aborted) send({ id, ...answer });
        } catch (error) {
            if (call.signal.aborted) return;
            send({ id, error: "failed" });
            this.#report(
                [line.call, line.name ?? line.server ?? line.model].join(" ").trim(),
                error,
            );
        } finally {
            this.#pending.delete(id);
            call.abort();
        }
    }

    async #announce(event: Line): Promise<void> {
        try {
            await this.#options.onEvent?.(event);
        } catch (error) {
            this.#report(`the handler of a ${event.event} event`, error);
        }
    }

    #report(what: string, error: unknown): void {
        warn(this.#options, `${what} failed: ${scrubDiagnostic(messageOf(error))}`);
    }
}
