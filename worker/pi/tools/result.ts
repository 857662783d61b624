// What a tool hands back to Pi.

import type { ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { AgentToolResult } from "@earendil-works/pi-coding-agent";

export function textBlock(text: string): TextContent {
    return { type: "text", text };
}

export function imageBlock(image: { data: string; mimeType: string }): ImageContent {
    return { type: "image", data: image.data, mimeType: image.mimeType };
}

/** A public result that is one text. */
export function toolText(text: string): AgentToolResult<unknown> {
    return { content: [textBlock(text)], details: {} };
}
