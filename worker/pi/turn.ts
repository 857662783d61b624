// Runs one turn. The author's text and name are a guest's, and stay text.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { Agent } from "./agent.ts";
import { MAX_ERROR_CHARS, MAX_TEXT_CHARS } from "./bounds.ts";
import { during } from "./current.ts";
import { log } from "./log.ts";
import { BRIDGE } from "./model.ts";
import { replyFiles, withOutbox } from "./outbox.ts";
import { exchangesOf, isMemoryExchange } from "./privacy/projection.ts";
import { holdsOthersPrivate, recordReader } from "./privacy/readers.ts";
import { Progress } from "./progress.ts";
import type { Turn, TurnResult } from "./protocol.ts";
import { isRejection, omitUnaccepted } from "./rejection.ts";
import { cut, messageOf } from "./text.ts";
import { imageBlock } from "./tools/result.ts";

/** Never throws. When it returns, the turn's progress and reports have been sent. */
export async function runTurn(agent: Agent, turn: Turn): Promise<TurnResult> {
    const { turnId, author, memory, memoryVisibility } = turn;
    const progress = new Progress(turnId);
    try {
        return await withOutbox(async (outbox) => {
            const context = {
                authorId: author.id,
                authorName: author.name,
                authorPrincipalId: author.principalId,
                outbox,
                memory,
                memoryVisibility,
            };
            const reply = await during(context, () => converse(agent, turn, progress));
            const result = { ok: true as const, text: textOf(reply), files: replyFiles(outbox) };
            log("info", "turn finished", { turnId, files: result.files.length });
            return result;
        });
    } catch (error) {
        log("error", "turn failed", { turnId, error: messageOf(error) });
        return { ok: false, error: cut(messageOf(error), MAX_ERROR_CHARS) };
    } finally {
        await Promise.all([progress.sent, agent.compactor.reported]);
    }
}

/** The last thing that the model said in this turn; never something from an earlier one. */
async function converse(
    { session, toolNames }: Agent,
    { author, text, images, thinking, memory, memoryVisibility }: Turn,
    progress: Progress,
): Promise<AssistantMessage | undefined> {
    const reader = author.principalId ?? author.id;
    const store = session.sessionManager;
    if (session.model?.provider === BRIDGE && holdsOthersPrivate(store.getBranch(), reader))
        throw new Error(
            "claude-bridge would replay what is private to someone else in this channel. " +
                "Start fresh, or use the provider anthropic.",
        );
    session.setActiveToolsByName(toolNames);
    session.setThinkingLevel(thinking);

    const record = recordReader(store, reader, memory !== "" && memoryVisibility !== "shared");
    let reply: AssistantMessage | undefined;
    const unsubscribe = session.subscribe((event) => {
        if (event.type === "message_update" && event.assistantMessageEvent.type === "text_delta")
            progress.add(event.assistantMessageEvent.delta);
        if (event.type !== "message_end") return;
        record(event.message);
        logFailure(event.message);
        progress.newMessage();
        if (event.message.role === "assistant") reply = event.message;
    });
    try {
        await session.prompt(`[${author.name} (${author.id})] ${text}`, {
            images: images.map(imageBlock),
            expandPromptTemplates: false, // no commands, templates or /skill:
        });
        await session.waitForIdle();
    } finally {
        unsubscribe();
    }
    if (reply && isRejection(reply)) omitUnaccepted(session);
    return reply;
}

function textOf(reply: AssistantMessage | undefined): string {
    if (!reply) throw new Error("The model was not asked: an extension took the message.");
    if (reply.stopReason === "error" || reply.stopReason === "aborted")
        throw new Error(`The model call failed: ${reply.errorMessage ?? reply.stopReason}`);
    const parts = reply.content.map((block) => (block.type === "text" ? block.text : ""));
    const text = parts.join("").trim();
    if (!text) throw new Error("The model's reply has no text.");
    if (text.length > MAX_TEXT_CHARS)
        throw new Error(`The model's reply is longer than ${MAX_TEXT_CHARS} characters.`);
    return text;
}

function logFailure(message: AgentMessage): void {
    if (message.role === "assistant" && message.stopReason === "error")
        log("warn", "a model call failed", { error: message.errorMessage });
    if (message.role !== "toolResult" || !message.isError) return;
    // Only the first line: below it, Pi quotes the arguments.
    const [first] = exchangesOf([message]).some(isMemoryExchange) ? [] : message.content;
    const error = first?.type === "text" ? first.text.split("\n", 1)[0] : undefined;
    log("warn", "a tool failed", { tool: message.toolName, error });
}
