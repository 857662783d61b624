// Which channels are sandboxed, synchronously. rts-state reads and writes the file; this remembers
// its last answer for as long as the file has not changed.
import { statSync } from "node:fs";
import type { ChannelKey } from "pi-roundtable";
import type { RtsOptions } from "../client/config.ts";
import { badConfig, messageOf, RtsError } from "../client/error.ts";
import { runSync } from "../client/run-sync.ts";
import {
    type Admission,
    admitCommand,
    type ChannelStatus,
    type Message,
    stateCommand,
} from "../client/state.ts";

/** Some file systems keep whole seconds, so a newer file could change again and look the same. */
const SETTLED_AFTER_MS = 1100;
const ANY_CHANNEL = "any:channel";

/** Changes whenever the file does; undefined while that cannot be relied on. */
function stampOf(path: string): string | undefined {
    try {
        const { dev, ino, size, ctimeNs, ctimeMs } = statSync(path, { bigint: true });
        const settled = Date.now() - Number(ctimeMs) > SETTLED_AFTER_MS;
        return settled ? [dev, ino, size, ctimeNs].join() : undefined;
    } catch (error) {
        // rts-state would start again from initialChannels, and so free every other channel.
        throw new RtsError({
            code: "bad_state",
            message: `nothing is routed until ${path} is back: ${messageOf(error)}`,
        });
    }
}

/** Every method throws an RtsError if the state cannot be read: "no" would not be safe. */
export class SandboxChannelStore {
    readonly #rts: RtsOptions;
    #file: string;
    #stamp: string | undefined;
    #channels: ReadonlySet<ChannelKey> = new Set();

    /** If `options.config` is given, its `stateFile` and `initialChannels` are the ones used. */
    constructor(file: string, initial: readonly ChannelKey[] = [], options: RtsOptions = {}) {
        const { config, binDir, user, onWarning, ...unknown } = options;
        for (const key of Object.keys(unknown)) throw badConfig(`${key}: is not an option`);
        const own = { stateFile: file, initialChannels: initial };
        this.#rts = { config: config ?? own, binDir, user, onWarning };
        this.#file = this.#locate();
    }

    has(channel: ChannelKey): boolean {
        return this.#current().has(channel);
    }

    list(): ChannelKey[] {
        return [...this.#current()];
    }

    enable(channel: ChannelKey): void {
        this.#current();
        runSync(stateCommand("on", channel), this.#rts);
    }

    disable(channel: ChannelKey): void {
        this.#current();
        runSync(stateCommand("off", channel), this.#rts);
    }

    /** Who answers a message, as `rts-state admit` decides. */
    admit(message: Message): Admission {
        this.#current();
        return runSync(admitCommand(message), this.#rts);
    }

    #locate(): string {
        return runSync<ChannelStatus>(stateCommand("status", ANY_CHANNEL), this.#rts).stateFile;
    }

    #current(): ReadonlySet<ChannelKey> {
        const { config } = this.#rts;
        const watched = typeof config === "string" ? [this.#file, config] : [this.#file];
        const stamps = watched.map(stampOf);
        const stamp = stamps.includes(undefined) ? undefined : stamps.join();
        if (stamp !== undefined && stamp === this.#stamp) return this.#channels;

        if (typeof config === "string") this.#file = this.#locate(); // an edit may have moved it
        const { channels } = runSync<{ channels: ChannelKey[] }>(stateCommand("list"), this.#rts);
        this.#channels = new Set(channels);
        this.#stamp = stamp;
        return this.#channels;
    }
}
