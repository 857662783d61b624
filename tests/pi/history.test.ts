import { expect, test } from "bun:test";
import fs from "node:fs";
import { latestCompaction } from "../../worker/pi/compaction/tiers.ts";
import { vetSession } from "../../worker/pi/history.ts";
import { forReader } from "../../worker/pi/privacy/projection.ts";
import { holdsOthersPrivate } from "../../worker/pi/privacy/readers.ts";

const HEADER = '{"type":"session","version":3,"id":"s"}';
const link = (id, parentId) => JSON.stringify({ type: "label", id, parentId });
const message = (message) => JSON.stringify({ type: "message", id: "m", message });
const vet = (lines) => () => vetSession(Buffer.from(lines.join("\n")));

test.each([
    ["a chain", [link("a", null), link("b", "a"), link("c", "a")]],
    ["CRLF and blank lines", [`${link("a", null)}\r`, "\r", "", link("b", "a")]],
    ["a line that a crash cut short", [link("a", null), '{"type":"mess', link("b", "a")]],
    ["a parent that was lost", [link("b", "a")]],
    ["a line separator in a text", [message({ role: "user", content: "a\u2028b" })]],
])("a session with %s is sound", (_name, lines) => {
    expect(vet([HEADER, ...lines])).not.toThrow();
});

test.each([
    [[HEADER.replace("3", "4")], "version 3"],
    [[HEADER, link("a", "a")], "Line 2 repeats an id, or makes a loop"],
    [[HEADER, link("a", "b"), link("b", "a")], "Line 3 repeats"],
    [[HEADER, link("a", null), link("b", "a"), link("a", "b")], "Line 4 repeats"],
    [[HEADER, link(1, null)], "Line 2 is no entry"],
    [[HEADER, "[1]"], "Line 2 is no entry"],
    [[HEADER, HEADER], "Line 2 is no entry"],
    [[HEADER, '{"type":"compaction","id":"c"}'], "malformed summary"],
    [[HEADER, message(null)], "malformed message"],
    [[HEADER, message({ role: "assistant", content: "text" })], "malformed message"],
    [[HEADER, message({ role: "user", content: [null] })], "malformed message"],
])("a session is refused %#", (lines, reason) => {
    expect(vet(lines)).toThrow(reason);
});

// Replaces one to three values of the original's session, anywhere, with values of every kind.
test("fuzz: a session that passes has no loop, and privacy's rules can read it", () => {
    const lines = fs
        .readFileSync(`${import.meta.dir}/original.jsonl`, "utf8")
        .trim()
        .split("\n");
    const ids = lines.map((line) => JSON.parse(line).id);
    const values = [null, true, 0, "", [], [null], [{}], {}, "assistant", "message", "toolCall"];
    let state = 1;
    const pick = (list) => {
        state = (state * 48271) % 2147483647;
        return list[state % list.length];
    };
    const outcomes = { passed: 0, refused: 0 };
    for (let run = 0; run < 3000; run++) {
        const all = lines.map((line) => JSON.parse(line));
        for (let changes = pick([1, 2, 3]); changes > 0; changes--) {
            let [holder, key] = [all, pick(Object.keys(all))];
            while (Object(holder[key]) === holder[key] && pick([true, true, true, false]))
                [holder, key] = [holder[key], pick([...Object.keys(holder[key]), "parentId"])];
            holder[key] = structuredClone(pick(pick([values, ids])));
        }
        const text = all.map((entry) => JSON.stringify(entry));
        try {
            vet(text)();
        } catch (error) {
            expect(error.constructor).toBe(Error);
            outcomes.refused++;
            continue;
        }
        outcomes.passed++;

        const stored = text
            .map((line) => JSON.parse(line))
            .filter(Boolean)
            .slice(1);
        const byId = new Map(stored.map((entry) => [entry.id, entry]));
        const branch = [];
        for (let entry = stored.at(-1); entry; entry = byId.get(entry.parentId))
            if (branch.unshift(entry) > stored.length) throw new Error(`a loop in run ${run}`);
        holdsOthersPrivate(branch, "p-bob");
        latestCompaction(branch, "e", () => 0);
        const messages = branch
            .filter(({ type }) => type === "message")
            .map(({ message }) => message);
        const filled = messages.map((each) => ({ ...each, content: each.content ?? [] })); // as Pi does
        const tagged = forReader(filled, "p-bob").filter(
            ({ role, details }) => role === "toolResult" && details?.privateTo === "p-ann",
        );
        expect(tagged).toEqual([]);
    }
    expect(Math.min(outcomes.passed, outcomes.refused)).toBeGreaterThan(300);
});
