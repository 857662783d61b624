// Reader records, in pi-roundtable-sandbox's format: whose turn each stretch of the session was,
// and whether it carried anything private. They serve a provider that replays a history of its
// own, to which no projection applies.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { isObject } from "../text.ts";
import { exchangesOf, isMemoryExchange, isPrivateFrom, tagOf } from "./projection.ts";

const READER_RECORD = "roundtable-memory-turn";
/** pi-roundtable's mark of a conversation's start. What follows it has no known reader. */
const CONVERSATION_RECORD = "roundtable-conversation";

/** Records a turn's reader. Show each of the turn's messages to the function that this returns. */
export function recordReader(
    store: Pick<SessionManager, "appendCustomEntry">,
    reader: string,
    hasPrivatePrompt: boolean,
): (message: AgentMessage) => void {
    let record = { turnId: crypto.randomUUID(), reader, privateMemory: hasPrivatePrompt };
    store.appendCustomEntry(READER_RECORD, record);
    return (message) => {
        if (record.privateMemory || !exchangesOf([message]).some(isMemoryExchange)) return;
        record = { ...record, privateMemory: true };
        store.appendCustomEntry(READER_RECORD, record);
    };
}

/**
 * Whether replaying the raw branch, compacted turns included, would show `reader` what is not
 * theirs. With no reader: whether it holds anything private at all.
 */
export function holdsOthersPrivate(
    branch: readonly SessionEntry[],
    reader: string | undefined,
): boolean {
    return stretchesOf(branch).some(({ record, messages }) => {
        const exchanges = exchangesOf(messages).filter(isMemoryExchange);
        if (record === "malformed") return true;
        if (record === "none") return exchanges.some((each) => isPrivateFrom(each, reader));
        if (record.reader !== reader) return record.privateMemory || exchanges.length > 0;
        const tags = exchanges.map(({ result }) => tagOf(result));
        return tags.some((tag) => tag !== undefined && tag !== reader);
    });
}

interface Stretch {
    record: { reader: string; privateMemory: boolean } | "none" | "malformed";
    messages: AgentMessage[];
}

function stretchesOf(branch: readonly SessionEntry[]): Stretch[] {
    const stretches: Stretch[] = [{ record: "none", messages: [] }];
    for (const entry of branch) {
        // This is the raw entry: Pi fills in a missing content only as it builds a context.
        if (entry.type === "message" && Array.isArray(Reflect.get(entry.message, "content")))
            stretches.at(-1)?.messages.push(entry.message);
        else if (entry.type === "custom" && entry.customType === READER_RECORD)
            stretches.push({ record: recordOf(entry.data), messages: [] });
        else if (entry.type === "custom" && entry.customType === CONVERSATION_RECORD)
            stretches.push({ record: "none", messages: [] });
    }
    return stretches;
}

function recordOf(data: unknown): Stretch["record"] {
    const { reader, privateMemory } = isObject(data) ? data : {};
    const isSound = typeof reader === "string" && reader && typeof privateMemory === "boolean";
    return isSound ? { reader, privateMemory } : "malformed";
}
