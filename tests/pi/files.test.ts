import { expect, test } from "bun:test";
import fs from "node:fs";
import { withNewestImages } from "../../worker/pi/images.ts";
import { attachFile, replyFiles, withOutbox } from "../../worker/pi/outbox.ts";
import { cut, decode, page } from "../../worker/pi/text.ts";

const TEXT = "café\nnaïve\n";
const MIB = 1 << 20;

test.each([
    ["UTF-8", Buffer.from(TEXT)],
    ["a byte order mark and CRLF", Buffer.from(`\ufeff${TEXT.replaceAll("\n", "\r\n")}`)],
    ["CR", Buffer.from(TEXT.replaceAll("\n", "\r"))],
    ["UTF-16LE", Buffer.from(`\ufeff${TEXT}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16()],
    ["Windows-1252", Buffer.from(TEXT, "latin1")],
])("a text saved with %s reads the same", (_name, bytes) => {
    expect(decode(bytes)).toBe(TEXT);
});

test("a stray byte does not spoil UTF-8, and a NUL makes it no text", () => {
    expect(decode(Buffer.concat([Buffer.from(TEXT), Buffer.of(0xff)]))).toBe(`${TEXT}\ufffd`);
    expect(decode(Buffer.from("PK\x03\x04\0"))).toBeUndefined();
});

test("no cut or page splits a character", () => {
    expect([1, 2, 3, 9].map((max) => cut("a😀b", max))).toEqual(["a", "a", "a😀", "a😀b"]);
    expect(page("a😀b", 0, 2)).toBe("a\n\n[There is more: call again with offset 1.]");
    expect(page("a😀b", 1, 3)).toBe("😀b");
    expect(page("a😀b", 2, 3)).toBe("\ufffdb");
    expect(() => page("abc", 3, 3)).toThrow("past the end");
});

test.each([
    ["at most 10 files", Array(10).fill(1), "a.txt", 1],
    ["at most 10485760 bytes", [10 * MIB], "a.txt", 10 * MIB + 1],
    ["at most 52428800 bytes", Array(5).fill(10 * MIB), "a.txt", 1],
    ["no slash", [], "../a.txt", 1],
    ["no slash", [], "..", 1],
    ["no slash", [], "a\n.txt", 1],
    ["empty", [], "a.txt", 0],
])("the outbox refuses a file: %s", (reason, sizes, name, size) =>
    withOutbox(async (outbox) => {
        const attach = (name, size) => attachFile({ outbox }, { name, data: Buffer.alloc(size) });
        for (const each of sizes) attach("a.txt", each);
        expect(() => attach(name, size)).toThrow(reason);
        expect(fs.readdirSync(outbox).length).toBe(sizes.length);
    }),
);

test("the outbox gives its regular files in order, and is removed", async () => {
    const used = await withOutbox(async (outbox) => {
        for (const text of ["one", "two"])
            attachFile({ outbox }, { name: "a.txt", data: Buffer.from(text) });
        fs.symlinkSync("a.txt", `${outbox}/link`);
        fs.mkdirSync(`${outbox}/folder`);
        expect(replyFiles(outbox)).toEqual([
            { name: "a.txt", data: btoa("one") },
            { name: "a-2.txt", data: btoa("two") },
        ]);
        return outbox;
    });
    expect(fs.existsSync(used)).toBe(false);
});

test.each([
    [Array(100).fill(1), 100],
    [Array(101).fill(1), 100],
    [[12 * MIB, 12 * MIB], 2],
    [[1, 12 * MIB, 12 * MIB], 2],
])("a request has the newest images that fit %#", (sizes, kept) => {
    const [first, ...rest] = sizes.map((size) => ({ type: "image", data: "A".repeat(size) }));
    const messages = [
        { role: "toolResult", content: [first] },
        { role: "user", content: "plain" },
        { role: "user", content: rest },
    ];
    const types = withNewestImages(messages)
        .flatMap(({ content }) => content)
        .map((each) => each.type);
    const wanted = sizes.map((_, index) => (index < sizes.length - kept ? "text" : "image"));
    expect(types.filter(Boolean)).toEqual(wanted);
});
