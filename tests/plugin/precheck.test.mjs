import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { PRECHECKS } from "pi-roundtable";
import { Host } from "pi-roundtable/double";
import { PRECHECK_ENTRYPOINT, precheckScriptRunner } from "rts-plugin";
import { runPrecheck } from "rts-plugin/client";
import { account, descendants, eventually, jsonLines, newConfig, saved, T } from "./support.mjs";

const url = `${process.env.MCP_URL}/stateless`;
const schedule = {
    id: 7,
    title: "Rain",
    channel: "discord:1",
    target: "owner",
    createdTier: "owner",
};
const context = (more) => ({
    schedule,
    firedAt: new Date("2026-03-04T23:30:00Z"),
    timeZone: "Europe/Oslo",
    today: "2026-03-05",
    signal: new AbortController().signal,
    tools: [],
    ...more,
});
const approved = (...names) =>
    names.map((name) => ({ server: name.split("/")[0], tool: name.split("/")[1] }));
const runner = (options) =>
    precheckScriptRunner({ ...account, runRoot: newConfig().runRoot, grant: () => [], ...options });

test("a script reaches the tools that are both granted and approved, with their own tokens", async () => {
    const scopes = [];
    const grant = async (scope) => {
        scopes.push(scope);
        return [
            {
                name: "wx",
                url,
                tools: ["get-rain", "find-pages"],
                token: async () => "wx-token-1234",
            },
            { name: "shut", url, tools: ["get-rain"], token: () => undefined },
            { name: "other", url, tools: ["get-rain"] },
        ];
    };
    const entrypoint = ["bun", "/app/worker/precheck-main.ts"]; // the original's, as kept
    const toolName = (server, tool) => `${server}_${tool}`;
    const { runner: scripts } = await new Host().boot({
        setup({ services }) {
            services
                .get(PRECHECKS)
                .useScriptRunner(runner({ grant, toolName, entrypoint, timeoutMs: 50_000 }));
            return {};
        },
    });
    const script = `export default async ({ mcp, today, schedule }) => {
        const got = [];
        for (const name of ["wx/get-rain", "wx/find-pages", "wx/restart", "shut/get-rain", "other/get-rain"])
            got.push(await mcp.json(...name.split("/"), { city: "Oslo", query: "q" }).catch(() => "no"));
        return { wake: true, context: JSON.stringify({ got, today, schedule }) };
    }`;
    fs.writeFileSync(`${T}/mcp/requests.jsonl`, "");
    const tools = approved("wx/get-rain", "wx/restart", "shut/get-rain");
    const result = await scripts.run(script, context({ tier: "member", tools }));
    assert.deepEqual(JSON.parse(result.context), {
        got: [{ city: "Oslo", mm: 4 }, "no", "no", "no", "no"],
        today: "2026-03-05",
        schedule: { id: 7, title: "Rain" },
    });
    const sent = jsonLines(`${T}/mcp/requests.jsonl`).map(({ headers }) => headers.authorization);
    assert.deepEqual([...new Set(sent)], ["Bearer wx-token-1234"]);

    const skip = 'export default () => ({ wake: false, note: " Dry. " })';
    assert.deepEqual(await scripts.run(skip, context()), { wake: false, note: "Dry." });
    const text = await scripts.describe({ channel: "discord:1", target: "owner" });
    assert.match(text, /export default.*50 seconds.*wx: get-rain, find-pages/s);
    assert.doesNotMatch(text, /127\.0\.0\.1|wx-token|zone is UTC/);
    assert.deepEqual(
        scopes.map(({ tier }) => tier),
        ["member", "owner", undefined],
    );
    assert.deepEqual(scopes[0], { channel: "discord:1", target: "owner", tier: "member" });
    assert.deepEqual([scripts.toolName("wx", "a"), scripts.timeoutMs], ["wx_a", 50_000]);
});

test("a script that fails throws, and the host's signal ends one that runs", async () => {
    const grant = () => [{ name: "wx", url, tools: ["slow"] }];
    const scripts = runner({
        grant,
        entrypoint: PRECHECK_ENTRYPOINT,
        maxCalls: 2,
        limits: { memoryMb: 300 },
    });
    assert.equal(scripts.toolName("wx", "slow"), "slow");
    assert.match(await scripts.describe({}), /300 MiB and 2 calls/);
    await assert.rejects(
        scripts.run('export default () => { throw Error("no rain") }', context()),
        /no rain/,
    );

    fs.writeFileSync(`${T}/mcp/runs.jsonl`, "");
    const control = new AbortController();
    const running = scripts.run(
        'export default ({ mcp }) => mcp.call("wx", "slow", { ms: 50000 })',
        context({ signal: control.signal, tools: approved("wx/slow") }),
    );
    await eventually(() => jsonLines(`${T}/mcp/runs.jsonl`).length > 0);
    control.abort();
    await assert.rejects(running, { code: "cancelled" });
    assert.deepEqual(descendants(), []);
});

test("what could run no script is refused at start-up", () => {
    assert.throws(() => runner({ grant: undefined }), /grant: /);
    assert.throws(() => runner({ fetchImpl: fetch }), /fetchImpl: /);
    assert.throws(() => runner({ driver: { exec() {} } }), /driver: /);
    assert.throws(() => runner({ maxCalls: 101 }), /maxCalls/);
    assert.throws(() => runner({ entrypoint: ["/absent"] }), { code: "sandbox_unavailable" });
    assert.throws(() => runner({ entrypoint: [PRECHECK_ENTRYPOINT[0], "-v"] }), /empty script/);
    assert.throws(() => runner({ config: saved(newConfig()) }), /with the option config/);
});

test("a config file's servers are narrowed by the runner, and used by the client", async () => {
    const servers = [{ name: "wx", url, tools: ["get-rain"] }];
    const config = saved({ ...newConfig(), precheck: { servers } });
    const script = `export default async ({ mcp }) =>
        ({ wake: false, note: (await mcp.json("wx", "get-rain", { city: "Oslo" })).city })`;
    const scripts = precheckScriptRunner({
        config,
        grant: () => [{ name: "wx", tools: ["get-rain"] }],
    });
    assert.equal(
        (await scripts.run(script, context({ tools: approved("wx/get-rain") }))).note,
        "Oslo",
    );
    const { wake, failure } = await runPrecheck({ script, servers: [] }, { config });
    assert.deepEqual([wake, failure.code], [true, "worker_failed"]);
});
