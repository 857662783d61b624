// Guests' attachments, which the host has put in the workspace. The model chooses the name, a
// guest the bytes, and an earlier worker may have replaced any of them with a link.

import fs from "node:fs";
import { join } from "node:path";
import { defineTool, resizeImage } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import {
    ATTACHMENT_PAGE_CHARS,
    MAX_ATTACHMENT_BYTES,
    MAX_IMAGE_BYTES,
    MAX_REFERENCE_IMAGES,
} from "../bounds.ts";
import { boundedFile, imageType, safeFileName } from "../files.ts";
import { ATTACHMENTS_DIR } from "../places.ts";
import { decode, page } from "../text.ts";
import { imageBlock, toolText } from "./result.ts";

export const readAttachment = defineTool({
    name: "read_attachment",
    label: "Read an attachment",
    description:
        "Read a file that someone attached in this channel: a text, a PDF or an image. " +
        "A long one comes a page at a time.",
    parameters: Type.Object({
        file: Type.String({ description: "The name under which it was stored." }),
        offset: Type.Optional(Type.Integer({ minimum: 0, description: "Where to go on from." })),
    }),
    async execute(_id, { file, offset = 0 }) {
        const bytes = attachment(file, MAX_ATTACHMENT_BYTES);
        const mimeType = imageType(bytes);
        if (mimeType) {
            // Pi would pass on a tool's image that it cannot decode, and the API would refuse it.
            const image = await resizeImage(bytes, mimeType);
            if (!image) throw new Error(`${file} is an image that cannot be decoded.`);
            return { content: [imageBlock(image)], details: {} };
        }
        const isPdf = bytes.toString("latin1", 0, 5) === "%PDF-";
        const text = isPdf ? await pdfText(bytes, offset + ATTACHMENT_PAGE_CHARS) : decode(bytes);
        if (text === undefined) throw new Error(`${file} is not a text, a PDF or an image.`);
        return toolText(page(text, offset, ATTACHMENT_PAGE_CHARS) || "[It holds no text.]");
    },
});

/** The images that a list of attachments' names stands for. */
export function referenceImages(names: readonly unknown[]): { data: string; mimeType: string }[] {
    if (names.length > MAX_REFERENCE_IMAGES)
        throw new Error(`At most ${MAX_REFERENCE_IMAGES} reference images can be given.`);
    return names.map((name) => {
        const bytes = attachment(name, MAX_IMAGE_BYTES);
        const mimeType = imageType(bytes);
        if (!mimeType) throw new Error(`${name} is not a PNG, JPEG, WebP or GIF image.`);
        return { data: bytes.toString("base64"), mimeType };
    });
}

// A link of either kind could lead to the session file, which holds everyone's private exchanges.
function attachment(name: unknown, limit: number): Buffer {
    if (typeof name !== "string" || !safeFileName(name))
        throw new Error("Give an attachment's name alone, without a path.");
    const path = join(ATTACHMENTS_DIR, name);
    const info = lstat(ATTACHMENTS_DIR)?.isDirectory() ? lstat(path) : undefined;
    if (!info) throw new Error(`There is no attachment named ${name}.`);
    if (!info.isFile() || info.nlink > 1) throw new Error(`${name} is not a plain file.`);
    return boundedFile(path, limit);
}

function lstat(path: string): fs.Stats | undefined {
    return fs.lstatSync(path, { throwIfNoEntry: false });
}

/** A PDF's text, as far as the first page that takes it past `enough` chars. */
async function pdfText(bytes: Buffer, enough: number): Promise<string> {
    const { extractText, getDocumentProxy } = await import("unpdf");
    const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
    try {
        let text = "";
        for (let number = 1; number <= pdf.numPages && text.length <= enough; number++) {
            const next = await extractText(pdf, { pages: [number], mergePages: true });
            text += text && next.text ? `\n\n${next.text}` : next.text;
        }
        return text;
    } finally {
        await pdf.loadingTask.destroy();
    }
}
