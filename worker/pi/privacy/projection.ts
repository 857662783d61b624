// What one reader, or a summariser, may see of a conversation that many share. These functions
// return copies; the session file keeps everything.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, ToolCall, ToolResultMessage } from "@earendil-works/pi-ai";
import { isObject } from "../text.ts";

export const HIDDEN = "[private, hidden]";

/** pi-roundtable's own. They are about one person, so without a tag they are nobody's. */
const MEMORY_TOOLS = new Set(["memory_add", "memory_search", "memory_remove"]);

/** The details of a failure that its tool has vouched for as public. */
export const PUBLIC_FAILURE = Object.freeze({ publicFailure: true });

/** A tool call with its result. A dead worker or a compaction may have left only one of them. */
export interface Exchange {
    id: string;
    name: string;
    result?: ToolResultMessage;
}

/** Whom a result is for; undefined if it is public. A malformed tag is a tag that fits no reader. */
export function tagOf(result: { details?: unknown } | undefined): unknown {
    return isObject(result?.details) ? result.details.privateTo : undefined;
}

export function isMemoryExchange({ name, result }: Exchange): boolean {
    return MEMORY_TOOLS.has(name) || tagOf(result) !== undefined;
}

export function isPrivateFrom(exchange: Exchange, reader: string | undefined): boolean {
    return isMemoryExchange(exchange) && (!reader || tagOf(exchange.result) !== reader);
}

/** Pairs by place as well as by id: a later result with the same id must not vouch for a call. */
export function exchangesOf(messages: readonly AgentMessage[]): Exchange[] {
    const exchanges: Exchange[] = [];
    const unanswered = new Map<string, Exchange>();
    for (const message of messages) {
        if (message.role === "assistant") {
            unanswered.clear();
            for (const { id, name } of message.content.filter(isToolCall)) {
                const exchange = { id, name };
                exchanges.push(exchange);
                unanswered.set(id, exchange);
            }
        } else if (message.role === "toolResult") {
            const call = unanswered.get(message.toolCallId);
            unanswered.delete(message.toolCallId);
            if (call) call.result = message;
            else
                exchanges.push({ id: message.toolCallId, name: message.toolName, result: message });
        }
    }
    return exchanges;
}

/** The conversation for a request in `reader`'s turn, without its system messages. */
export function forReader(
    messages: readonly AgentMessage[],
    reader: string | undefined,
): AgentMessage[] {
    // An extension can start a turn with a message of its own in place of the guest's.
    const start = messages.findLastIndex(({ role }) => role === "user" || role === "custom") + 1;
    return [
        ...project(messages.slice(0, start), messages, reader, false),
        ...project(messages.slice(start), messages, reader, true),
    ];
}

/** A part of `whole` for a summary, which everyone will read. An exchange may span the part's end. */
export function forSummary(
    part: readonly AgentMessage[],
    whole: readonly AgentMessage[],
): AgentMessage[] {
    return project(part, whole, undefined, false);
}

// Only its tool's answer tells whether a call was private, so one that had none is taken to be. The
// running turn still sees why a call failed.
function project(
    part: readonly AgentMessage[],
    whole: readonly AgentMessage[],
    reader: string | undefined,
    isRunning: boolean,
): AgentMessage[] {
    const isHidden = (each: Exchange) =>
        !each.result || isPrivateFrom(each, reader) || (!isRunning && failedUnmarked(each.result));
    const hidden = new Set(exchangesOf(whole).flatMap((each) => (isHidden(each) ? [each.id] : [])));
    return part.flatMap((message) => redact(message, hidden, isRunning));
}

/** Such as for bad arguments, at a skill's gate, or because the tool threw. */
function failedUnmarked(result: ToolResultMessage): boolean {
    const isPublic = isObject(result.details) && result.details.publicFailure === true;
    return result.isError && !isPublic && tagOf(result) === undefined;
}

function redact(message: AgentMessage, hidden: Set<string>, reasoning: boolean): AgentMessage[] {
    switch (message.role) {
        case "system": // may hold another turn's memory
            return [];
        case "assistant": {
            const content = reasoning ? message.content : withoutReasoning(message.content);
            return [{ ...message, content: content.map((block) => hideCall(block, hidden)) }];
        }
        case "toolResult":
            return [hidden.has(message.toolCallId) ? hideResult(message) : message];
        default:
            return [message];
    }
}

type Block = AssistantMessage["content"][number];

function isToolCall(block: Block): block is ToolCall {
    return block.type === "toolCall";
}

// Reasoning draws on the memory of its turn, and a signature can hold it in encrypted form.
function withoutReasoning(content: readonly Block[]): Block[] {
    return content.flatMap((block): Block[] => {
        if (block.type === "text") return [{ type: "text", text: block.text }];
        if (!isToolCall(block)) return [];
        const { thoughtSignature: _, ...call } = block;
        return [call];
    });
}

function hideCall(block: Block, hidden: Set<string>): Block {
    if (!isToolCall(block) || !hidden.has(block.id)) return block;
    return { type: "toolCall", id: block.id, name: block.name, arguments: { hidden: HIDDEN } };
}

function hideResult(result: ToolResultMessage): ToolResultMessage {
    const { toolCallId, toolName, timestamp } = result;
    const isError = failedUnmarked(result);
    const content = [{ type: "text" as const, text: HIDDEN }];
    return { role: "toolResult", toolCallId, toolName, content, isError, timestamp };
}
