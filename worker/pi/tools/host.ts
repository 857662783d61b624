// Tools that the host runs. It knows who is speaking; only the model's input goes from here.

import type { AgentToolResult, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type TSchema, Type } from "typebox";
import { ask, inSlot } from "../broker.ts";
import { currentTurn } from "../current.ts";
import { imageExtension } from "../files.ts";
import { saveToOutbox } from "../outbox.ts";
import { PUBLIC_FAILURE } from "../privacy/projection.ts";
import { ToolAnswer } from "../protocol.ts";
import { isObject, messageOf } from "../text.ts";
import { referenceImages } from "./attachments.ts";
import { imageBlock, textBlock } from "./result.ts";

export interface PiWorkerToolSpec {
    name: string;
    label?: string;
    description: string;
    parameters?: TSchema;
}

export function hostTool(spec: PiWorkerToolSpec): ToolDefinition {
    const { name, label = name, parameters = Type.Object({}) } = spec;
    return {
        ...spec,
        label,
        parameters,
        async execute(_id, params, signal) {
            const body = { input: inputFor(name, params) };
            return resultOf(await inSlot(() => ask(ToolAnswer, `/tools/${name}`, body, signal)));
        },
    };
}

function inputFor(name: string, params: unknown): unknown {
    if (name !== "image_generate" || !isObject(params) || !Array.isArray(params.reference_images))
        return params;
    return { ...params, reference_images: referenceImages(params.reference_images) };
}

// Nothing here throws: Pi would make a result of the error, and that one would have no tag.
function resultOf({ ok, text, error, image, privateTo }: ToolAnswer): AgentToolResult<unknown> {
    // A command that crashes may exit as one that refuses does, but it gives no reason.
    const untagged = !ok && error ? PUBLIC_FAILURE : {};
    const details = privateTo === undefined ? untagged : { privateTo };
    if (!ok) return { content: [textBlock(error || "The tool failed.")], details, isError: true };

    const content: AgentToolResult["content"] = text ? [textBlock(text)] : [];
    if (image && privateTo !== undefined)
        content.push(textBlock("[This image is private, and is not posted.]"), imageBlock(image));
    else if (image) content.push(textBlock(post(image)));
    return { content: content.length > 0 ? content : [textBlock("[Done.]")], details };
}

function post({ data, mimeType }: { data: string; mimeType: string }): string {
    try {
        const bytes = Buffer.from(data, "base64");
        const name = saveToOutbox(currentTurn(), "image", bytes, imageExtension(mimeType));
        return `[The image will be posted with your reply, as ${name}.]`;
    } catch (error) {
        return `[The image cannot be posted. ${messageOf(error)}]`;
    }
}
