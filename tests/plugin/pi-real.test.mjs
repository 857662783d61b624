import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { state } from "rts-plugin/client";
import { CHANNEL, examplesOf, PNG, withRuntime } from "./pi-support.mjs";
import { modelRequests, script, T } from "./support.mjs";

test("A's private exchange is in no request for B, and comes back to A after a restart", async () => {
    script({ call: [["diary", {}]] }, { say: ["It is ", "noted."] }, { say: "Fine." });
    const tools = {
        names: ["diary"],
        specs: { diary: { description: "Reads the speaker's diary." } },
        call: (_name, _input, { speaker }) => ({
            ...{ ok: true, text: "Ann's secret" },
            privateTo: speaker.principalId,
        }),
    };
    const content = `${T}/content`;
    fs.mkdirSync(content);
    fs.writeFileSync(`${content}/content.ts`, examplesOf("pi-worker.md")[0]);
    const options = {
        tools,
        content,
        logger: undefined,
        workerDir: undefined,
        entrypoint: undefined,
    };
    await withRuntime(options, async ({ runtime, say }) => {
        const warning = once(process, "warning");
        await assert.rejects(runtime.start(CHANNEL, "chat"), { code: "worker_failed" });
        assert.match((await warning)[0].message, /There is no \/app\/worker\/skills/);
        fs.mkdirSync(`${content}/skills`);

        const lastRequest = () => modelRequests().at(-1).text;
        let streamed = "";
        const first = await say("Read my diary", {
            images: [{ data: PNG, mimeType: "image/png" }],
            onText: (piece) => {
                streamed += piece;
            },
        });
        assert.equal(first.text ?? first.error.message, "It is noted.");
        assert.equal(streamed, "It is noted.");
        assert.equal(first.usage.toolCalls, 1);
        assert.match(lastRequest(), /You are the innkeeper/);
        assert.match(lastRequest(), /\[Ann \(1\)\] Read my diary.*"type":"image".*Ann's secret/);

        assert.equal((await say("Hi", { author: { id: "2", name: "Bob" } })).text, "Fine.");
        assert.doesNotMatch(lastRequest(), /Ann's secret/);
        await runtime.stop(CHANNEL);
        assert.equal((await say("Again")).text, "Fine.");
        assert.match(lastRequest(), /Ann's secret.*\[Bob \(2\)\] Hi/);

        // The worker is alive, and remembers her.
        const forgotten = await state({ config: runtime.config }).forget("1", { force: true });
        assert.deepEqual(forgotten.conversations, { found: 1, deleted: 1 });
        assert.equal((await say("Who?", { author: { id: "2", name: "Bob" } })).text, "Fine.");
        assert.doesNotMatch(lastRequest(), /Ann/);
    });
});
