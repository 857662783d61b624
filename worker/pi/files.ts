// Files whose names come from the model, or that an earlier worker may have planted.

import fs from "node:fs";
import { basename } from "node:path";
import { MAX_FILE_NAME_CHARS } from "./bounds.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** Whether `name` is one component of a path, and fit to show. */
export function safeFileName(name: string): boolean {
    return name.length <= MAX_FILE_NAME_CHARS && /^(?!\.\.?$)[^/\\\p{Cc}]+$/u.test(name);
}

/** The bytes of a regular file of at most `limit` bytes. It follows no link and waits on no pipe. */
export function boundedFile(path: string, limit: number): Buffer {
    return withRegularFile(path, (fd, size) => {
        if (size > limit) throw new Error(`${basename(path)} is larger than ${limit} bytes.`);
        return readStart(fd, size);
    });
}

/** The first `limit` bytes of a regular file, likewise. */
export function fileStart(path: string, limit: number): Buffer {
    return withRegularFile(path, (fd, size) => readStart(fd, Math.min(size, limit)));
}

function withRegularFile(path: string, read: (fd: number, size: number) => Buffer): Buffer {
    const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
        const info = fs.fstatSync(fd);
        if (!info.isFile()) throw new Error(`${basename(path)} is not a regular file.`);
        return read(fd, info.size);
    } finally {
        fs.closeSync(fd);
    }
}

function readStart(fd: number, size: number): Buffer {
    const bytes = Buffer.alloc(size);
    let filled = 0;
    while (filled < size) {
        const count = fs.readSync(fd, bytes, filled, size - filled, filled);
        if (count === 0) break;
        filled += count;
    }
    return bytes.subarray(0, filled);
}

const IMAGE_KINDS = [
    { mimeType: "image/png", extension: "png", magic: /^\x89PNG\r\n/ },
    { mimeType: "image/jpeg", extension: "jpg", magic: /^\xff\xd8\xff/ },
    { mimeType: "image/gif", extension: "gif", magic: /^GIF8[79]a/ },
    { mimeType: "image/webp", extension: "webp", magic: /^RIFF.{4}WEBP/s },
];

/** What kind of image the bytes are, whatever their file is called. */
export function imageType(bytes: Buffer): string | undefined {
    const start = bytes.toString("latin1", 0, 12);
    return IMAGE_KINDS.find(({ magic }) => magic.test(start))?.mimeType;
}

export function imageExtension(mimeType: string): string {
    return IMAGE_KINDS.find((kind) => kind.mimeType === mimeType)?.extension ?? "bin";
}
