// The claim on guest channels. What it does not admit is dropped, and reaches no other agent.
import type { ChannelClaim, ChannelKey, InboundMessage, SurfacePort } from "pi-roundtable";
import { failureNotice, NO_REPLY_NOTICE } from "../client/notice.ts";
import { checkMaxMessages, replyChunks } from "../text/reply.ts";
import { admittedText, type Channels, isSandboxAddress } from "./admission.ts";
import type { SandboxRuntime } from "./runtime.ts";

/** Above the 100 of the host's agent server, so that even the owner is a guest here. */
const PRIORITY = 200;

export interface SandboxClaimOptions {
    channels: Channels;
    runtime: Pick<SandboxRuntime, "runTurn" | "stop" | "startFresh"> &
        Partial<Pick<SandboxRuntime, "idle">>;
    surfaces: Pick<SurfacePort, "sendReply" | "startTyping">;
    /** Hears why a message got no reply, or why the channels cannot be read. */
    reportFailure?: (channel: ChannelKey, error: unknown) => void;
    /** The most messages that one reply may take; by default 10. */
    maxReplyMessages?: number | undefined;
}

export function sandboxClaim(options: SandboxClaimOptions): ChannelClaim {
    const { channels, runtime, surfaces, reportFailure } = options;
    const maxMessages = checkMaxMessages(options.maxReplyMessages);
    let unreadable = false;

    function modeOf(channel: ChannelKey): "on" | "off" | "unknown" {
        try {
            const mode = channels.has(channel) ? "on" : "off";
            unreadable = false;
            return mode;
        } catch (error) {
            if (!unreadable) reportFailure?.(channel, error); // once, not for every message
            unreadable = true;
            return "unknown";
        }
    }

    function explain(channel: ChannelKey, error: unknown): string[] {
        reportFailure?.(channel, error);
        return [failureNotice(error)];
    }

    async function answer(message: InboundMessage, text: string): Promise<string[]> {
        const { channel, messageId: turnId, authorId: id, authorName: name } = message;
        const speaker = { id, name, principalId: message.speaker?.principalId ?? "" };
        const stopTyping = surfaces.startTyping(channel);
        try {
            const reply = await runtime.runTurn(channel, speaker, text, { turnId });
            const chunks = reply.ok ? replyChunks(reply.text, { maxMessages, mayPing: id }) : [];
            return chunks.length > 0 ? chunks : [NO_REPLY_NOTICE];
        } catch (error) {
            return explain(channel, error);
        } finally {
            stopTyping();
        }
    }

    function turn(channel: ChannelKey, produce: () => Promise<string[]>) {
        async function run(): Promise<void> {
            // The channel may have been turned off while the message waited in the queue.
            if (modeOf(channel) !== "on") return;
            await surfaces.sendReply(channel, { chunks: await produce() });
        }
        return { kind: "turn", failure: "sandbox reply could not be posted", run } as const;
    }

    return {
        name: "sandbox",
        priority: PRIORITY,
        postsInPlace: true,
        // While the state is unknown any channel may be a guest's, so all of them are held.
        owns: (channel) => modeOf(channel) !== "off",
        admit(message) {
            const { channel } = message;
            // Most of a public channel's messages end here, without costing a process.
            if (!isSandboxAddress(message) || !message.speaker || modeOf(channel) !== "on")
                return undefined;
            try {
                const text = admittedText(channels, message);
                return text === undefined ? undefined : turn(channel, () => answer(message, text));
            } catch (error) {
                return turn(channel, async () => explain(channel, error));
            }
        },
        background: async () => ({
            status: "skipped",
            reason: "a sandboxed channel runs no background turns",
        }),
        stop: (channel) => runtime.stop(channel),
        async startFresh(channel) {
            runtime.startFresh(channel);
            await runtime.idle?.(channel);
            return "sandbox";
        },
    };
}
