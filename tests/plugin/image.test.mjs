import assert from "node:assert/strict";
import { test } from "node:test";
import { precheckScriptRunner } from "rts-plugin";
import { boot } from "./boot.mjs";
import { account, newConfig } from "./support.mjs";

test("an image selects Docker", async () => {
    const { runtime } = await boot({ image: "rts-worker:local" });
    const speaker = { id: "42", name: "Mia", principalId: "p" };
    const { text, sandbox } = await runtime.runTurn("discord:1", speaker, "Hi");
    assert.deepEqual([text, sandbox.driver], ["Hello there.", "docker"]);
});

test("the original's image is refused at start-up, with both ways out", async () => {
    const image = "pi-roundtable-sandbox:local";
    const refusal = { code: "sandbox_unavailable", message: /rebuild it .* drop the option image/ };
    await assert.rejects(boot({ image }), refusal);
    const options = { ...account, runRoot: newConfig().runRoot, image, grant: () => [] };
    assert.throws(() => precheckScriptRunner(options), refusal);
});
