import { expect, test } from "bun:test";
import { sanitize } from "../../worker/pi/compaction/request.ts";
import {
    forReader,
    forSummary,
    HIDDEN,
    PUBLIC_FAILURE,
} from "../../worker/pi/privacy/projection.ts";
import { holdsOthersPrivate, recordReader } from "../../worker/pi/privacy/readers.ts";
import { assistant, call, entries, exchange, record, result, user } from "./messages.ts";

const ANNS = { privateTo: "ann" };
const failure = (details) => [
    assistant(call("1", "recall", "SECRET")),
    { ...result("1", "recall", "SECRET", details), isError: true },
];
const secrets = (value) => JSON.stringify(value).match(/SECRET/g)?.length ?? 0;

// The history, and how many of its secrets Ann, Bob and a summary get.
test.each([
    ["a public exchange", exchange("1", "clock", {}), [2, 2, 2]],
    ["a tagged one", exchange("1", "recall", ANNS), [2, 0, 0]],
    ["a tagged memory call", exchange("1", "memory_add", ANNS), [2, 0, 0]],
    ["an untagged memory call", exchange("1", "memory_search"), [0, 0, 0]],
    ["an unanswered call", [assistant(call("1", "recall", "SECRET"))], [0, 0, 0]],
    ["a call that failed before its tool answered", failure({}), [0, 0, 0]],
    ["a tagged failure", failure(ANNS), [2, 0, 0]],
    ["a public failure", failure(PUBLIC_FAILURE), [2, 2, 2]],
    ["a result whose call was compacted", [result("1", "recall", "SECRET", ANNS)], [1, 0, 0]],
    ["a null tag", exchange("1", "recall", { privateTo: null }), [0, 0, 0]],
    ["an empty tag", exchange("1", "recall", { privateTo: "" }), [0, 0, 0]],
    ["a list for a tag", exchange("1", "recall", { privateTo: ["ann"] }), [0, 0, 0]],
    ["other details", exchange("1", "recall", { ...ANNS, copy: "SECRET" }), [3, 0, 0]],
    [
        "an unanswered call whose id comes again",
        [
            assistant(call("1", "recall", "SECRET")),
            ...exchange("1", "recall", { privateTo: "bob" }),
        ],
        [0, 0, 0],
    ],
    [
        "a public and a private call side by side",
        [
            assistant(call("1", "clock", "SECRET"), call("2", "recall", "SECRET")),
            result("2", "recall", "SECRET", ANNS),
            result("1", "clock", "SECRET"),
        ],
        [4, 2, 2],
    ],
    ["a prompt", [{ role: "system", content: "SECRET", sections: { a: "SECRET" } }], [0, 0, 0]],
    [
        "reasoning and its signatures",
        [
            assistant(
                { type: "thinking", thinking: "SECRET", thinkingSignature: "SECRET" },
                { type: "text", text: "hi", textSignature: "SECRET" },
                { ...call("1", "clock"), thoughtSignature: "SECRET" },
            ),
            result("1", "clock", "noon"),
        ],
        [0, 0, 0],
    ],
])("projection: %s", (_name, history, expected) => {
    const messages = [user("first"), ...history, user("next")];
    const before = structuredClone(messages);
    const views = [forReader(messages, "ann"), forReader(messages, "bob")];
    expect([...views, forSummary(messages, messages)].map(secrets)).toEqual(expected);
    expect(secrets(forReader(messages, undefined))).toBe(expected[2]);
    expect(messages).toEqual(before);
});

test("projection: a hidden exchange keeps its id and name, and nothing else", () => {
    expect(forReader(exchange("7", "recall", ANNS), "bob")).toEqual([
        assistant({ type: "toolCall", id: "7", name: "recall", arguments: { hidden: HIDDEN } }),
        result("7", "recall", HIDDEN),
    ]);
});

test("projection: the running turn keeps its reasoning, which the API demands back", () => {
    const thinking = { type: "thinking", thinking: "SECRET", thinkingSignature: "s" };
    const messages = [
        user("hi"),
        assistant(thinking, call("1", "clock")),
        result("1", "clock", ""),
    ];
    expect(forReader(messages, "ann")).toEqual(messages);
    expect(secrets(forSummary(messages, messages))).toBe(0);
    expect(secrets(forReader([...messages, { role: "custom", content: "hi" }], "bob"))).toBe(0);
});

test("projection: only the running turn sees why a call failed, and later ones that it did", () => {
    const messages = [user("hi"), ...failure({})];
    expect(forReader(messages, "ann")).toEqual(messages);
    const [, , seen] = forReader([...messages, user("next")], "bob");
    expect(seen).toEqual({ ...result("1", "recall", HIDDEN), isError: true });
});

test("compaction: an exchange is paired across the cut, and its path is not listed", () => {
    const read = (id, path) => assistant({ ...call(id, "read"), arguments: { path } });
    const messages = [
        ...[user("a"), read("1", "public"), result("1", "read", "text"), read("2", "SECRET")],
        ...[result("2", "read", "SECRET", ANNS), ...exchange("3", "recall", ANNS), user("kept")],
    ];
    const context = {
        messages,
        entries: messages.map((message, id) => ({ sourceEntry: { id }, messages: [message] })),
    };
    const preparation = {
        messagesToSummarize: messages.slice(0, 2),
        turnPrefixMessages: messages.slice(2, 4),
        firstKeptEntryId: 4,
        fileOps: { read: new Set(["public", "SECRET"]), written: new Set(), edited: new Set() },
    };
    const request = sanitize({ preparation }, context);
    expect(secrets([request, preparation])).toBe(0);
    expect(request.messagesToSummarize).toEqual(messages.slice(0, 2));
    expect(request.keptMessages.length).toBe(4);
    expect([request.readFiles, [...preparation.fileOps.read]]).toEqual([["public"], ["public"]]);
});

const conversation = { type: "custom", customType: "roundtable-conversation" };
const ann = record("ann", false);

// The branch, and whether a replay is refused to Ann, to Bob, and to nobody in particular.
test.each([
    ["nothing", [], [false, false, false]],
    ["public turns", [ann, exchange("1", "clock"), record("bob", false)], [false, false, false]],
    ["a private prompt", [record("ann", true), user("hi")], [false, true, true]],
    ["one since compacted", [record("ann", true), { type: "compaction" }], [false, true, true]],
    ["a tagged exchange", [ann, exchange("1", "recall", ANNS)], [false, true, true]],
    ["an untagged memory call", [ann, exchange("1", "memory_add")], [false, true, true]],
    ["an unanswered one", [ann, assistant(call("1", "memory_remove"))], [false, true, true]],
    ["a result for another", [ann, exchange("1", "x", { privateTo: "cy" })], [true, true, true]],
    ["a tag before any record", exchange("1", "recall", ANNS), [false, true, true]],
    ["a memory call before any record", exchange("1", "memory_add"), [true, true, true]],
    [
        "one after a conversation's start",
        [ann, conversation, exchange("1", "memory_add")],
        [true, true, true],
    ],
    ["a record without a reader", [record("", false)], [true, true, true]],
    ["a record with a text for its flag", [record("ann", "false")], [true, true, true]],
    ["a record without data", [{ ...ann, data: null }], [true, true, true]],
])("bridge: %s", (_name, branch, expected) => {
    const refused = (reader) => holdsOthersPrivate(entries(...branch), reader);
    expect(["ann", "bob", undefined].map(refused)).toEqual(expected);
});

test.each([
    [false, exchange("1", "clock"), [false]],
    [false, [...exchange("1", "recall", ANNS), ...exchange("2", "recall", ANNS)], [false, true]],
    [false, [assistant(call("1", "memory_add"))], [false, true]],
    [true, exchange("1", "recall", ANNS), [true]],
])("reader records %#", (hasPrivatePrompt, messages, flags) => {
    const written = [];
    const store = { appendCustomEntry: (type, data) => written.push({ type, ...data }) };
    messages.forEach(recordReader(store, "ann", hasPrivatePrompt));
    const common = { type: "roundtable-memory-turn", turnId: written[0].turnId, reader: "ann" };
    expect(written).toEqual(flags.map((privateMemory) => ({ ...common, privateMemory })));
});
