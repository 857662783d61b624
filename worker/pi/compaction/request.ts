// Makes what Pi has prepared for a compaction fit for a summariser, be it Pi's or the host's.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { SessionBeforeCompactEvent, SessionProjection } from "@earendil-works/pi-coding-agent";
import { forSummary } from "../privacy/projection.ts";

/** Takes all that is private out of the event, in place, and gives the request for the host. */
export function sanitize(event: SessionBeforeCompactEvent, context: SessionProjection): object {
    const { preparation, reason, customInstructions } = event;
    const { firstKeptEntryId, tokensBefore, isSplitTurn, previousSummary, fileOps } = preparation;
    const firstKept = context.entries.findIndex((each) => each.sourceEntry.id === firstKeptEntryId);
    const kept = context.entries.slice(firstKept).flatMap(({ messages }) => messages);

    const messagesToSummarize = forSummary(preparation.messagesToSummarize, context.messages);
    const turnPrefixMessages = forSummary(preparation.turnPrefixMessages, context.messages);
    Object.assign(preparation, { messagesToSummarize, turnPrefixMessages });

    // Pi has already copied paths out of the arguments of any tool called read, write or edit.
    const visible = pathsIn([...messagesToSummarize, ...turnPrefixMessages]);
    for (const paths of [fileOps.read, fileOps.written, fileOps.edited])
        for (const path of paths) if (!visible.has(path)) paths.delete(path);
    const modified = fileOps.written.union(fileOps.edited);

    return {
        reason,
        tokensBefore,
        firstKeptEntryId,
        isSplitTurn,
        messagesToSummarize,
        turnPrefixMessages,
        keptMessages: forSummary(kept, context.messages),
        readFiles: [...fileOps.read.difference(modified)],
        modifiedFiles: [...modified],
        previousSummary,
        customInstructions,
    };
}

function pathsIn(messages: readonly AgentMessage[]): Set<unknown> {
    const blocks = messages.flatMap((each) => (each.role === "assistant" ? each.content : []));
    return new Set(blocks.map((block) => block.type === "toolCall" && block.arguments?.path));
}
