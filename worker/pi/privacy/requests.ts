// Puts the projection between Pi's session and every request that it makes for a reader.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { type SystemMessage, toToolDeclaration } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { currentReader, currentTurn } from "../current.ts";
import { withNewestImages } from "../images.ts";
import { forReader } from "./projection.ts";

/**
 * This is no extension, since Pi logs an extension's error and sends the request as it was. Here an
 * error fails the request, and extensions see only what was projected.
 */
export function projectRequests(session: AgentSession): void {
    const applyExtensions = session.agent.transformContext;
    session.agent.transformContext = async (stored, signal) => {
        const conversation = withNewestImages(forReader(stored, currentReader()));
        const projected = [currentPrompt(session), ...conversation];
        const messages = (await applyExtensions?.(projected, signal)) ?? projected;
        return withMemory(messages, currentTurn().memory);
    };
}

/** The prompt and tools of this process. Those in the session file are never believed. */
export function currentPrompt(session: AgentSession): SystemMessage {
    const toolsAdded = session.agent.state.tools.map(toToolDeclaration);
    return { role: "system", content: session.systemPrompt, toolsAdded, timestamp: 0 };
}

// Added to the outgoing copy alone, so it never reaches the workspace.
function withMemory(messages: AgentMessage[], memory: string): AgentMessage[] {
    const [head, ...rest] = messages;
    if (!memory || head?.role !== "system") return messages;
    return [{ ...head, sections: { ...head.sections, memory } }, ...rest];
}
