// Cutting and decoding text without ever leaving half a character, which the model's API refuses.

/** At most `max` chars from the start of `text`. */
export function cut(text: string, max: number): string {
    const splitsPair = (text.codePointAt(max - 1) ?? 0) > 0xffff;
    return text.slice(0, splitsPair ? max - 1 : max);
}

/** One page of a long text, which tells the model how to get the next. */
export function page(text: string, offset: number, size: number): string {
    if (offset > 0 && offset >= text.length)
        throw new Error(`The offset is past the end: there are ${text.length} characters.`);
    const shown = cut(text.slice(offset, offset + size + 1), size);
    const next = offset + shown.length;
    const more = next < text.length ? `\n\n[There is more: call again with offset ${next}.]` : "";
    return shown.toWellFormed() + more;
}

/** A file's text as editors save it, with LF for line ends; undefined if it is not text. */
export function decode(bytes: Uint8Array): string | undefined {
    const text = decodeMarked(bytes) ?? decodeUnmarked(bytes);
    return text.includes("\0") ? undefined : text.replace(/\r\n?/g, "\n");
}

function decodeMarked(bytes: Uint8Array): string | undefined {
    const [first, second] = bytes;
    if (first === 0xff && second === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
    if (first === 0xfe && second === 0xff) return new TextDecoder("utf-16be").decode(bytes);
    return undefined;
}

// UTF-8 with a stray byte is still UTF-8. Only a file with no sound sequence is Windows-1252.
function decodeUnmarked(bytes: Uint8Array): string {
    const text = new TextDecoder().decode(bytes);
    const isLegacy = text.includes("\ufffd") && !/[\u0080-\ufffc]/.test(text);
    return isLegacy ? new TextDecoder("windows-1252").decode(bytes) : text;
}

export function messageOf(error: unknown): string {
    return error instanceof Error ? error.message : String(error);
}

export function isObject(value: unknown): value is Record<string, unknown> {
    return typeof value === "object" && value !== null && !Array.isArray(value);
}
