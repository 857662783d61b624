// Keeps a request's images within what the model's API takes. Images count for few tokens, so no
// compaction would remove them, and one guest's upload would make every later request fail.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import { MAX_REQUEST_IMAGE_CHARS, MAX_REQUEST_IMAGES } from "./bounds.ts";

const LEFT_OUT: TextContent = { type: "text", text: "[An image, left out for lack of room.]" };

/** The messages, with a note in place of each image but the newest that fit. */
export function withNewestImages(messages: readonly AgentMessage[]): AgentMessage[] {
    let count = 0;
    let chars = 0;
    const fit = (block: TextContent | ImageContent): TextContent | ImageContent => {
        if (block.type !== "image") return block;
        count++;
        chars += block.data.length;
        return count <= MAX_REQUEST_IMAGES && chars <= MAX_REQUEST_IMAGE_CHARS ? block : LEFT_OUT;
    };
    const trim = (message: AgentMessage): AgentMessage => {
        const { role } = message;
        if (role !== "user" && role !== "toolResult" && role !== "custom") return message;
        if (!Array.isArray(message.content)) return message;
        return { ...message, content: message.content.toReversed().map(fit).reverse() };
    };
    return messages.toReversed().map(trim).reverse();
}
