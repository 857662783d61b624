import { expect, test } from "bun:test";
import { bypassReason, latestCompaction, threshold } from "../../worker/pi/compaction/tiers.ts";

const left = (leftTokens, byHost) => ({ leftTokens, byHost });

test.each([
    [183_616, undefined, 183_616],
    [300_000, left(290_000, true), 300_000],
    [300_001, undefined, 300_000],
    [983_616, left(250_000, true), 300_000],
    [983_616, left(250_001, true), 500_000],
    [400_000, left(250_001, true), 400_000],
    [983_616, left(450_000, false), 500_000],
    [983_616, left(450_001, false), 983_616],
    [983_616, left(450_001, true), 500_000],
])("threshold: room %d after %j", (room, latest, expected) => {
    expect(threshold(room, latest)).toBe(expected);
});

test.each([
    [500_000, undefined, false],
    [500_001, undefined, true],
    [400_000, left(500_000, true), false],
    [400_000, left(500_001, true), true],
    [400_000, left(500_001, false), false],
])("bypass: %d tokens after %j", (tokens, latest, bypassed) => {
    expect(bypassReason(tokens, latest) !== undefined).toBe(bypassed);
});

const compaction = (engine) => ({ type: "compaction", details: { engine } });
const reply = (input, stopReason = "stop") => ({
    type: "message",
    message: { role: "assistant", stopReason, usage: { input, cacheRead: 20, cacheWrite: 3 } },
});

test.each([
    [[reply(100)], "e", undefined],
    [[reply(100), compaction("e")], "e", left(7, true)],
    [[compaction("e"), reply(900, "error"), reply(100), reply(200)], "e", left(123, true)],
    [[compaction("e"), reply(100), compaction("other"), reply(200)], "e", left(223, false)],
    [[compaction(undefined), reply("x"), reply(-50)], undefined, left(7, false)],
])("the latest compaction %#", (branch, engine, expected) => {
    expect(latestCompaction(branch, engine, () => 7)).toEqual(expected);
});
