import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { CHANNEL, PNG, withRuntime } from "./pi-support.mjs";
import { modelRequests, script } from "./support.mjs";

const inImage = (image) => ({
    image,
    workerDir: undefined,
    entrypoint: undefined,
    limits: undefined,
});
const containers = () =>
    execFileSync("docker", ["ps", "--all", "--format", "{{.Image}} {{.Names}}"]).toString();

test("an image alone selects Docker, where Pi takes an image and returns a file", async () => {
    const roll = ["roll_dice", { count: 1, sides: 6 }];
    script({ call: [["read_skill", { skill: "dice" }]] }, { call: [roll] }, { say: "There." });
    const image = "rts-pi:local";
    await withRuntime(inImage(image), async ({ runtime, say }) => {
        const result = await say("Roll.", { images: [{ data: PNG, mimeType: "image/png" }] });
        assert.equal(result.text ?? result.error.message, "There.");
        assert.equal(result.files[0].name, "rolls.txt");
        assert.ok(modelRequests()[0].text.includes(PNG));
        const status = await runtime.status(CHANNEL);
        assert.deepEqual(status, { state: "running", profile: "chat", image });
        assert.match(containers(), /^rts-pi:local roundtable-sandbox-discord_1\S*\n$/);
    });
});

test("the original's content runs unchanged, and sees nothing else of its tree", async () => {
    script({ say: "Welcome." });
    await withRuntime(inImage("release:local"), async ({ say }) => {
        const result = await say("Hi");
        assert.equal(result.text ?? result.error.message, "Welcome.");
        const [{ text }] = JSON.parse(modelRequests()[0].text).system;
        const prompt = "Files: /workspace/attachments. Built in: persona,shared,worker.";
        assert.ok(text.includes(`You are the innkeeper.\n\n${prompt}`), text);
    });
});
