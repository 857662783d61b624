// Finds the session file to continue, and vets it. An earlier worker wrote it, and may have been
// subverted; Pi's own loader follows links, waits on pipes and walks a cycle of parents for ever.

import fs from "node:fs";
import { basename, join } from "node:path";
import { MAX_SESSION_BYTES, MAX_SESSION_HEADER_BYTES } from "./bounds.ts";
import { boundedFile, fileStart } from "./files.ts";
import { log } from "./log.ts";
import { WORKSPACE } from "./places.ts";
import { isObject, messageOf } from "./text.ts";

const SESSION_VERSION = 3;
const NEWLINE = 0x0a;

/** The newest session in `dir`, if any. Throws, changing nothing, if that one is not sound. */
export function sessionToContinue(dir: string): string | undefined {
    if (!fs.lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
        fs.rmSync(dir, { force: true });
        fs.mkdirSync(dir, { mode: 0o700 });
    }
    const path = newestFirst(dir).find(isSession);
    if (path === undefined) return undefined;
    try {
        vetSession(boundedFile(path, MAX_SESSION_BYTES));
    } catch (error) {
        throw new Error(
            `The session ${basename(path)} cannot be continued. ${messageOf(error)} ` +
                "A fresh start moves it to the archive.",
        );
    }
    return path;
}

function newestFirst(dir: string): string[] {
    return fs
        .readdirSync(dir, { withFileTypes: true })
        .filter((entry) => entry.isFile() && entry.name.endsWith(".jsonl"))
        .map(({ name }) => join(dir, name))
        .map((path) => ({ path, time: fs.lstatSync(path, { throwIfNoEntry: false })?.mtimeMs }))
        .filter(({ time }) => time !== undefined) // a name that is not UTF-8
        .sort((a, b) => Number(b.time) - Number(a.time) || b.path.localeCompare(a.path))
        .map(({ path }) => path);
}

function isSession(path: string): boolean {
    const [first] = entriesOf(fileStart(path, MAX_SESSION_HEADER_BYTES));
    const header = first?.entry;
    if (isObject(header) && header.type === "session" && header.cwd === WORKSPACE) return true;
    log("warn", "passed over a file that is no session", { file: basename(path) });
    return false;
}

/** Like Pi, this skips a line that is not JSON, which is what a crash leaves. */
function* entriesOf(bytes: Buffer): Generator<{ line: number; entry: unknown }> {
    for (let start = 0, line = 1; start < bytes.length; line++) {
        const newline = bytes.indexOf(NEWLINE, start);
        const end = newline < 0 ? bytes.length : newline;
        const entry = end > start ? parse(bytes.toString("utf8", start, end)) : undefined;
        if (entry) yield { line, entry };
        start = end + 1;
    }
}

function parse(text: string): unknown {
    try {
        return JSON.parse(text);
    } catch {
        return undefined;
    }
}

/** Throws unless the entries form a tree of messages that privacy's rules can read. */
export function vetSession(bytes: Buffer): void {
    const entries = entriesOf(bytes);
    const header = entries.next().value?.entry;
    if (header?.version !== SESSION_VERSION || typeof header.id !== "string")
        throw new Error(`Its header is not that of version ${SESSION_VERSION}.`);

    // An id is new only if no earlier line had it, even as a parent; so no chain can loop.
    const named = new Set<unknown>();
    for (const { line, entry } of entries) {
        if (!isObject(entry) || typeof entry.id !== "string" || entry.type === "session")
            throw new Error(`Line ${line} is no entry.`);
        named.add(entry.parentId);
        if (named.has(entry.id)) throw new Error(`Line ${line} repeats an id, or makes a loop.`);
        named.add(entry.id);
        if (entry.type === "message" && !isMessage(entry.message))
            throw new Error(`Line ${line} has a malformed message.`);
        if (entry.type === "compaction" && typeof entry.summary !== "string")
            throw new Error(`Line ${line} has a malformed summary.`);
    }
}

function isMessage(message: unknown): boolean {
    if (!isObject(message) || typeof message.role !== "string") return false;
    const { role, content } = message;
    if (Array.isArray(content)) return content.every(isObject);
    const needsBlocks = role === "assistant" || role === "toolResult";
    return (
        content === undefined || content === null || (typeof content === "string" && !needsBlocks)
    );
}
