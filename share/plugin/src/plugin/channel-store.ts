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
import type { CheckResult } from "../client/upkeep.ts";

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
    #configStamp: string | undefined;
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

    /** An edit may name another state file, which must be there already. */
    #follow(config: string): void {
        const stamp = stampOf(config);
        if (stamp !== undefined && stamp === this.#configStamp) return;
        // Unlike status, check makes no file. It warns that this channel has no workspace.
        const check = { program: "rts-state", args: ["--channel", ANY_CHANNEL, "check"] };
        if (runSync<CheckResult>(check, { ...this.#rts, onWarning() {} }).files === 0)
            throw new RtsError({
                code: "bad_state",
                message: `nothing is routed until the stateFile of ${config} exists; it was ${this.#file}`,
            });
        this.#file = this.#locate();
        this.#configStamp = stamp;
    }

    #current(): ReadonlySet<ChannelKey> {
        const { config } = this.#rts;
        if (typeof config === "string") this.#follow(config);
        const stamp = stampOf(this.#file);
        if (stamp !== undefined && stamp === this.#stamp) return this.#channels;

        const { channels } = runSync<{ channels: ChannelKey[] }>(stateCommand("list"), this.#rts);
        this.#channels = new Set(channels);
        this.#stamp = stamp;
        return this.#channels;
    }
}
