// A model's reply as chat messages: few, short enough, and pinging nobody. Distrusts the reply.
import { breakText, indexAfter } from "./break.ts";
import { defuseMentions } from "./mentions.ts";

const MESSAGE_CODE_POINTS = 2000;
/** Room for the longest reply that the default maxOutputTokens usually gives. */
const DEFAULT_MAX_MESSAGES = 10;
const MAX_FENCE_CHARS = 16;
const CUT_NOTICE = "\n[The rest of this reply was left out.]";
const FENCE = new RegExp(
    String.raw`^\s*(${"`"}{3,${MAX_FENCE_CHARS}}(?!.*${"`"})|~{3,${MAX_FENCE_CHARS}}(?!.*~))([\w+#.-]{1,32}(?=\s*$))?`,
);

export interface ReplyOptions {
    /** By default 10. What does not fit is left out, and the last message says so. */
    maxMessages?: number | undefined;
    /** The id of the one user whom the reply may mention. */
    mayPing?: string | undefined;
}

interface Fence {
    marker: string;
    language: string;
}

function fenceLeftOpen(message: string): Fence | undefined {
    let open: Fence | undefined;
    for (const line of message.split("\n")) {
        if (open) {
            if (line.trimEnd().endsWith(open.marker)) open = undefined;
        } else {
            const [, marker, language = ""] = FENCE.exec(line) ?? [];
            if (marker) open = { marker, language };
        }
    }
    return open;
}

export function checkMaxMessages(count: number = DEFAULT_MAX_MESSAGES): number {
    if (Number.isInteger(count) && count >= 1) return count;
    throw new RangeError("the most messages of a reply must be a whole number, at least 1");
}

/** Messages of at most 2,000 code points. A code block that is split is closed and reopened. */
export function replyChunks(text: string, options: ReplyOptions = {}): string[] {
    const maxMessages = checkMaxMessages(options.maxMessages);
    const messages: string[] = [];
    let rest = defuseMentions(text, options.mayPing).trim();
    while (indexAfter(rest, MESSAGE_CODE_POINTS) < rest.length) {
        const notice = messages.length === maxMessages - 1 ? CUT_NOTICE : "";
        const room = MESSAGE_CODE_POINTS - (1 + MAX_FENCE_CHARS) - notice.length;
        const [first, others] = breakText(rest, room);
        const fence = fenceLeftOpen(first);
        const message = `${first}${fence ? `\n${fence.marker}` : ""}${notice}`;
        if (notice) return [...messages, message];
        if (message.trim()) messages.push(message);
        rest = fence ? `${fence.marker}${fence.language}\n${others}` : others;
    }
    return rest ? [...messages, rest] : messages;
}
