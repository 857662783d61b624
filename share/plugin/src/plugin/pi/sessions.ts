// A host's sessions. A channel has one only while it has a request or a worker, so a quiet channel
// costs no process.
import type { ChannelKey } from "pi-roundtable";
import type { Line } from "../../client/command.ts";
import { Session, type SessionOptions } from "../../client/session.ts";

interface Entry {
    session: Session;
    requests: number;
    hasWorker: boolean;
}

export class Sessions {
    readonly #optionsFor: (channel: ChannelKey) => SessionOptions;
    readonly #entries = new Map<ChannelKey, Entry>();

    constructor(optionsFor: (channel: ChannelKey) => SessionOptions) {
        this.#optionsFor = optionsFor;
    }

    has(channel: ChannelKey): boolean {
        return this.#entries.get(channel)?.session.isOpen ?? false;
    }

    /** Makes one request of the channel's session, which is started if need be. */
    async use<T>(channel: ChannelKey, request: (session: Session) => Promise<T>): Promise<T> {
        // One that is closing still has the channel, and would make the next one busy.
        while (this.#entries.has(channel) && !this.has(channel))
            await this.#entries.get(channel)?.session.closed;
        const entry = this.#entries.get(channel) ?? this.#open(channel);
        entry.requests++;
        try {
            return await request(entry.session);
        } finally {
            entry.requests--;
            await this.#closeIfUnused(entry);
        }
    }

    /** Cancels its requests, and resolves when it is gone. */
    async close(channel: ChannelKey): Promise<void> {
        await this.#entries.get(channel)?.session.close();
    }

    async closeAll(): Promise<void> {
        await Promise.all([...this.#entries.keys()].map((channel) => this.close(channel)));
    }

    #open(channel: ChannelKey): Entry {
        const options = this.#optionsFor(channel);
        const onEvent = (event: Line) => {
            if (event.event === "worker") {
                entry.hasWorker = event.state === "ready";
                void this.#closeIfUnused(entry);
            }
            return options.onEvent?.(event);
        };
        const session = new Session(channel, { ...options, onEvent });
        const entry = { session, requests: 0, hasWorker: false };
        this.#entries.set(channel, entry);
        void session.closed.then(() => this.#entries.delete(channel));
        return entry;
    }

    async #closeIfUnused({ session, requests, hasWorker }: Entry): Promise<void> {
        if (requests === 0 && !hasWorker) await session.close();
    }
}
