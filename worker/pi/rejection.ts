// Takes out of the context what the model's API would not accept. Every request repeats the
// conversation, so one bad image or tool call would otherwise fail each later turn of the channel.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { log } from "./log.ts";

/** Whether the request failed for what it held. Pi gives an HTTP status only as an error's start. */
export function isRejection({ errorMessage = "", rawStopReason }: AssistantMessage): boolean {
    return rawStopReason === "refusal" || /^(400|413) /.test(errorMessage);
}

/**
 * Leaves out what follows the last good answer, and that answer if it called tools: all that comes
 * before was in a request that was accepted. The session file keeps everything.
 */
export function omitUnaccepted(session: AgentSession): void {
    const store = session.sessionManager;
    const entries = store
        .buildSessionProjection()
        .entries.filter(({ messages }) => messages.length > 0 && messages.every(isOmissible));
    const last = entries.findLastIndex(({ messages }) => messages.some(isGoodAnswer));
    const omitted = entries.slice(entries[last]?.messages.some(callsTools) ? last : last + 1);
    for (const { sourceEntry } of omitted) store.appendContextEdit(sourceEntry.id, null);
    session.refreshContext();
    log("warn", "a rejected request's new messages are left out", { messages: omitted.length });
}

function isOmissible({ role }: AgentMessage): boolean {
    return role === "user" || role === "assistant" || role === "toolResult" || role === "custom";
}

function isGoodAnswer(message: AgentMessage): boolean {
    if (message.role !== "assistant") return false;
    return message.stopReason !== "error" && message.stopReason !== "aborted";
}

function callsTools(message: AgentMessage): boolean {
    return message.role === "assistant" && message.content.some(({ type }) => type === "toolCall");
}
