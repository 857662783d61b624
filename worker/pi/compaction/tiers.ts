// When a conversation is compacted, and by whom.

import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import {
    HARD_COMPACTION_TOKENS as HARD,
    COMPACTION_HEADROOM_TOKENS as HEADROOM,
    SOFT_COMPACTION_TOKENS as SOFT,
} from "../bounds.ts";
import { isObject } from "../text.ts";

export interface LatestCompaction {
    byHost: boolean;
    /** The context that it left, prompt and tools included. */
    leftTokens: number;
}

/** The size above which a context is compacted, if the model has `room` for input. */
export function threshold(room: number, latest: LatestCompaction | undefined): number {
    const left = latest?.leftTokens ?? 0;
    if (left <= SOFT - HEADROOM) return Math.min(room, SOFT);
    if (left > HARD - HEADROOM && !latest?.byHost) return room;
    return Math.min(room, HARD);
}

/** Why the host's compactor is not to be asked; undefined if it is. */
export function bypassReason(
    tokensBefore: number,
    latest: LatestCompaction | undefined,
): string | undefined {
    if (tokensBefore > HARD) return `the context is above ${HARD} tokens`;
    if (latest?.byHost && latest.leftTokens > HARD)
        return `the host's last compaction left more than ${HARD} tokens`;
    return undefined;
}

export function isByHost(details: unknown, engine: string | undefined): boolean {
    return engine !== undefined && isObject(details) && details.engine === engine;
}

/** What a compaction left is measured by the first good reply after it, and until then estimated. */
export function latestCompaction(
    branch: readonly SessionEntry[],
    engine: string | undefined,
    estimate: () => number,
): LatestCompaction | undefined {
    const index = branch.findLastIndex(({ type }) => type === "compaction");
    const entry = branch[index];
    if (entry?.type !== "compaction") return undefined;
    const measured = branch.slice(index).map(inputTokens).find(Boolean);
    return { byHost: isByHost(entry.details, engine), leftTokens: measured ?? estimate() };
}

function inputTokens(entry: SessionEntry): number {
    if (entry.type !== "message" || entry.message.role !== "assistant") return 0;
    const { usage, stopReason } = entry.message;
    if (!usage || stopReason === "error" || stopReason === "aborted") return 0;
    const tokens = usage.input + usage.cacheRead + usage.cacheWrite;
    return Number.isFinite(tokens) && tokens > 0 ? tokens : 0;
}
