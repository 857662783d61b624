import assert from "node:assert/strict";
import { test } from "node:test";
import { boot, errorsOf } from "./boot.mjs";

test("a 0.8 host is told at start-up why no guest is answered", async () => {
    const { host } = await boot();
    assert.match(errorsOf(host)[0].message, /pi-roundtable 0\.8\.3 .* no speaker.*upgrade/);
    assert.equal(await host.say("Hi", { speaker: undefined }), undefined);
    assert.deepEqual(host.reachedAgent, []);
});
