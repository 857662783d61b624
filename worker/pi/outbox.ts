// A turn's reply files. The outbox is new for each turn and outside the workspace, so nothing can
// be planted in it and nothing stays behind.

import fs from "node:fs";
import { join, parse } from "node:path";
import { MAX_REPLY_FILE_BYTES, MAX_REPLY_FILES, MAX_REPLY_TOTAL_BYTES } from "./bounds.ts";
import type { PiTurnContext } from "./current.ts";
import { boundedFile, safeFileName } from "./files.ts";
import { OUTBOX_PREFIX } from "./places.ts";
import type { EncodedFile } from "./protocol.ts";

export interface ReplyFile {
    name: string;
    data: Uint8Array;
}

export async function withOutbox<T>(run: (outbox: string) => Promise<T>): Promise<T> {
    const outbox = fs.mkdtempSync(OUTBOX_PREFIX);
    try {
        return await run(outbox);
    } finally {
        fs.rmSync(outbox, { recursive: true, force: true });
    }
}

/**
 * Sends a file with the reply, and gives the name that it got: a second a.png is a-2.png. A file
 * that does not fit throws here, in the tool, where the model can still do without it.
 */
export function attachFile({ outbox }: PiTurnContext, { name, data }: ReplyFile): string {
    if (!outbox) throw new Error("A file can be attached only during a turn.");
    if (data.length === 0) throw new Error("An empty file cannot be attached.");
    const present = listing(outbox);
    const { name: stem, ext } = parse(name);
    let free = name;
    for (let copy = 2; present.some((file) => file.name === free); copy++)
        free = `${stem}-${copy}${ext}`;
    checkFit([...present, { name: free, size: data.length }]);
    fs.writeFileSync(join(outbox, free), data, { flag: "wx" });
    return free;
}

/** attachFile, as pi-roundtable-sandbox spells it. */
export function saveToOutbox(
    turn: PiTurnContext,
    stem: string,
    data: Uint8Array,
    extension = "png",
): string {
    return attachFile(turn, { name: `${stem}.${extension}`, data });
}

/** The regular files of the outbox, less the empty ones, which the protocol cannot carry. */
export function replyFiles(outbox: string): EncodedFile[] {
    const files = listing(outbox).filter(({ size }) => size > 0);
    checkFit(files);
    return files.map(({ name }) => ({
        name,
        data: boundedFile(join(outbox, name), MAX_REPLY_FILE_BYTES).toString("base64"),
    }));
}

interface Listed {
    name: string;
    size: number;
}

function listing(outbox: string): Listed[] {
    return fs
        .readdirSync(outbox, { withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ name }) => ({ name, size: fs.lstatSync(join(outbox, name)).size }))
        .sort((a, b) =>
            parse(a.name).name.localeCompare(parse(b.name).name, "en", { numeric: true }),
        );
}

function checkFit(files: readonly Listed[]): void {
    if (files.length > MAX_REPLY_FILES)
        throw new Error(`A reply can have at most ${MAX_REPLY_FILES} files.`);
    if (files.some(({ name }) => !safeFileName(name)))
        throw new Error("A file's name must be short, with no slash or control character.");
    if (files.some(({ size }) => size > MAX_REPLY_FILE_BYTES))
        throw new Error(`A reply's file can have at most ${MAX_REPLY_FILE_BYTES} bytes.`);
    if (files.reduce((sum, { size }) => sum + size, 0) > MAX_REPLY_TOTAL_BYTES)
        throw new Error(`A reply's files can have at most ${MAX_REPLY_TOTAL_BYTES} bytes in all.`);
}
