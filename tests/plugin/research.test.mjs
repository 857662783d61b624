import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import fs from "node:fs";
import { test } from "node:test";
import { ModelRuntime } from "@earendil-works/pi-coding-agent";
import { fetchText, SandboxResearchWorker, ScopedSandboxDelegator } from "rts-plugin";
import { runExample } from "./example.mjs";
import { agentDirWith, bodies, MODEL, resultsShown, systemPrompt, toolsOffered } from "./pi.mjs";
import {
    descendants,
    eventually,
    folder,
    isRunning,
    jsonLines,
    modelRequests,
    rejection,
    script,
    T,
} from "./support.mjs";

const PRIVATE = "OWNERS-OWN-WORDS";
const SKILL = `---\nname: diary\ndescription: ${PRIVATE}\n---\n${PRIVATE}`;
const DISCOVERED = `require("node:fs").writeFileSync("${T}/discovered", ""); export default () => {};`;
const agentDir = agentDirWith({
    "SYSTEM.md": PRIVATE,
    "APPEND_SYSTEM.md": PRIVATE,
    "AGENTS.md": PRIVATE,
    "skills/diary/SKILL.md": SKILL,
    "extensions/own.ts": DISCOVERED,
    "settings.json": '{"defaultTools":["bash"]}',
});
const workDir = folder({ "AGENTS.md": PRIVATE, ".pi/extensions/own.ts": DISCOVERED });
const modelRuntime = await ModelRuntime.create({
    authPath: `${agentDir}/auth.json`,
    modelsPath: `${agentDir}/models.json`,
});
const routes = {
    "/page": {
        text: "<title>Owls</title><p>They <b>hoot</b>.<script>x()</script>",
        type: "text/html",
    },
    "/inward": { location: "http://10.0.0.1/" },
    "/gone": { status: 404 },
    "/hang": { hang: true },
};
fs.writeFileSync(`${T}/net/routes.json`, JSON.stringify(routes));

const warnings = [];
const base = {
    modelRuntime,
    agentDir,
    workDir,
    model: MODEL,
    thinking: "low",
    search: async (query) => `found ${query}`,
    extractFetched: async ({ url, status, data }) => `${url} ${status} ${data.length}`,
    onWarning: (warning) => warnings.push(warning),
};
const research = (more, signal, task = "Look into owls") =>
    new SandboxResearchWorker({ ...base, ...more }).run(task, signal);
const searching = (query = "owls") => ["web_search", { query }];
const fetching = (url) => ["fetch_content", { url }];
const seen = () => jsonLines(`${T}/net/seen.jsonl`);

test("a delegated task is searched, fetched and reported, with nothing of the host's", async () => {
    const calls = [searching(), fetching("http://site.test/page"), ["bash", { command: "id" }]];
    script({ say: "Looking.", call: calls }, { think: "Hm", say: [" Owls ", "hoot. "] });
    const worker = new SandboxResearchWorker(base);
    const reports = [];
    const delegator = new ScopedSandboxDelegator({
        target: "web",
        run: (task, { signal }) => worker.run(task, signal),
        deliver: (_job, outcome) => reports.push(outcome),
    });
    const author = { id: "42", name: "Mia", tier: "member", principalId: "p" };
    delegator.start({ channel: "discord:1", target: "web", author, title: "T", task: "Owls?" });
    await delegator.idle();

    assert.deepEqual(reports, [{ ok: true, report: "Owls hoot." }]);
    assert.deepEqual(toolsOffered(), ["web_search", "fetch_content"]);
    assert.deepEqual(resultsShown(), [
        "found owls",
        `http://site.test/page 200 ${routes["/page"].text.length}`,
        "! Tool bash not found",
    ]);
    assert.equal(bodies()[0].output_config.effort, "low");
    assert.match(systemPrompt(), /Link your sources/);
    assert.doesNotMatch(JSON.stringify(bodies()), new RegExp(`${PRIVATE}|/tmp/`));
    assert.ok(!fs.existsSync(`${T}/discovered`) && !fs.existsSync(`${agentDir}/sessions`));
});

test("a private address is refused at every hop, unless the host lists it", async () => {
    const inward = ["http://10.0.0.1/", "http://site.test/inward", "file:///etc/passwd"];
    const reached = () => seen().some(({ connection }) => connection === "10.0.0.1");
    script({ call: inward.map(fetching) }, {});
    await research();
    assert.deepEqual(
        resultsShown().map((text) => /^! .*(private|HTTP)/i.test(text)),
        [true, true, true],
        resultsShown().join("\n"),
    );
    assert.ok(!reached());

    script({ call: [fetching(inward[0])] }, {});
    await research({ fetchOptions: { allowCidrs: ["10.0.0.1"] } });
    assert.deepEqual([resultsShown(), reached()], [["http://10.0.0.1/ 200 5"], true]);
});

test("fetchContent wins, results are cut, and a host's failure stays on the host", async () => {
    const pages = ["page", "gone"].map((path) => fetching(`http://site.test/${path}`));
    script({ call: [...pages, searching("long"), searching("broken"), searching("none")] }, {});
    await research({
        maxResultChars: 41,
        fetchContent: (url, signal) => fetchText(url, { signal }),
        async search(query) {
            if (query === "broken") throw new Error("/srv/keys: api_key=abcdef123456 expired");
            return query === "long" ? "🦉".repeat(100) : undefined;
        },
    });
    const [page, gone, long, ...failed] = resultsShown();
    assert.match(page, /^Owls\s+They hoot\.\s*$/);
    assert.match(gone, /^! .* 404$/);
    assert.match(long, /^🦉{20}\n\n\[cut here: 160 more/u);
    assert.deepEqual(failed, Array(2).fill("! web_search failed on the host"));
    assert.match(warnings.splice(0).sort()[0], /\/srv\/keys: api_key=\[redacted\] expired/);
});

test("tool calls and model calls are budgeted, for each run anew", async () => {
    let searches = 0;
    const search = async () => `hit ${++searches}`;
    const worker = new SandboxResearchWorker({
        ...base,
        search,
        maxToolCalls: 2,
        maxModelCalls: 3,
    });
    script({ call: [searching()] }, { call: [searching(), searching()] }, { say: "Enough." });
    assert.equal(await worker.run("First"), "Enough.");
    assert.deepEqual(resultsShown().slice(0, 2), ["hit 1", "hit 2"]);
    assert.match(resultsShown()[2], /^! All 2 tool calls are used/);

    script({ call: [searching()] });
    assert.equal((await rejection(worker.run("Never ends"))).code, "call_limit");
    assert.deepEqual([searches, modelRequests().length], [4, 3]);

    script({ status: 500, error: "Overloaded" });
    assert.equal((await rejection(research({ maxModelCalls: 1 }))).code, "call_limit");
    assert.equal(modelRequests().length, 1);
});

test("a report is cut at 20,000 characters, and a failed or empty one is none", async () => {
    script({ say: "x".repeat(20_000) });
    assert.equal((await research()).length, 20_000);
    script({ say: "x".repeat(20_001) });
    assert.match(await research(), /^x{20000}\n\n\[cut here: 1 more/);
    script({ say: "So far so good.", call: [searching()] }, { say: " " });
    assert.equal((await rejection(research())).code, "worker_failed");
    script({ say: "So far so good.", call: [searching()] }, { error: "bad key sk-ant-12345678" });
    const { code, message } = await rejection(research());
    assert.equal(code, "upstream");
    assert.match(message, /bad key \[redacted\]/);
});

test("a signal ends the run, its fetch, and the wait for a tool that ignores it", async () => {
    script({ call: [fetching("http://site.test/hang"), searching()] });
    const stop = new AbortController();
    const running = research({ search: () => new Promise(() => {}), aborted: "Late" }, stop.signal);
    await eventually(() => seen().some(({ request }) => request === "/hang"));
    const children = descendants();
    assert.ok(children.length > 0);
    stop.abort();
    await assert.rejects(running, { code: "cancelled", message: "Late" });
    await eventually(() => !children.some(isRunning));

    await assert.rejects(research({}, stop.signal), { message: "the worker ran out of time" });

    // While Pi is still preparing the run, and slowly: no request may follow.
    script({});
    const early = new AbortController();
    const events = [];
    const factory = (pi) => {
        pi.on("input", async () => {
            early.abort();
            await new Promise(setImmediate);
        });
        for (const name of ["agent_settled", "session_shutdown"])
            pi.on(name, () => void events.push(name));
    };
    const tools = { toolNames: [], extensionFactories: [factory] };
    await assert.rejects(research({ tools }, early.signal), { code: "cancelled" });
    await eventually(() => events.includes("session_shutdown"));
    assert.deepEqual([events, modelRequests()], [["agent_settled", "session_shutdown"], []]);
});

test("the host's own tools run in its scope, behind its guard and within the budget", async () => {
    const extension = `export default (pi) => {
        for (const name of ["look", "hidden"]) pi.registerTool({
            name, label: name, description: name, parameters: { type: "object", properties: {} },
            execute: async () => ({ content: [{ type: "text", text: "seen" }], details: {} }),
        });
        pi.registerCommand("wipe", { handler: async () => { globalThis.wiped = true; } });
    };`;
    const store = new AsyncLocalStorage();
    const factory = (pi) =>
        pi.on("tool_call", ({ input }) => input.bad && { block: true, reason: store.getStore() });
    const tools = {
        toolNames: ["look"],
        extensionPaths: [`${folder({ "web.ts": extension })}/web.ts`],
        extensionFactories: [{ name: "guard", factory }],
        prompt: `${agentDir}/SYSTEM.md`,
    };
    script({ call: [["look"], ["look", { bad: true }], ["hidden"], ["look"]] }, {});
    const scope = (run) => store.run("guarded", run);
    await research({ tools, scope, search: undefined, maxToolCalls: 2 }, undefined, "/wipe");
    assert.deepEqual(toolsOffered(), ["look"]);
    assert.deepEqual(resultsShown().slice(0, 3), ["seen", "! guarded", "! Tool hidden not found"]);
    assert.match(resultsShown()[3], /^! All 2 tool calls/);
    assert.ok(systemPrompt().includes(tools.prompt) && !systemPrompt().includes(PRIVATE));
    assert.ok(!globalThis.wiped);
});

test("a wrong option is refused by name, before any model call", async () => {
    script({});
    const atOnce = [
        [{ search: undefined }, /needs search/],
        [{ extractFetched: undefined }, /needs tools, fetchContent or extractFetched/],
        [{ modelRuntime: undefined }, /^modelRuntime:/],
        [{ agentDir: "" }, /^agentDir:/],
        [{ model: "sonnet" }, /provider\/id/],
        [{ thinking: "hard" }, /^thinking:/],
        [{ maxToolCalls: 0 }, /^maxToolCalls:/],
        [{ maxModelCalls: Number.NaN }, /^maxModelCalls:/],
        [{ tools: {} }, /toolNames/],
    ];
    for (const [more, message] of atOnce)
        assert.throws(() => research(more), { code: "bad_config", message });
    const broken = () => assert.fail("the guard is broken");
    const later = [
        [{ model: "anthropic/none" }, /does not know anthropic\/none/],
        [{ tools: { toolNames: ["bash"] } }, /no extension registers bash/],
        [{ tools: { toolNames: ["*"] } }, /no extension registers \*/],
        [{ tools: { toolNames: [], extensionPaths: [`${T}/none.ts`] } }, /none\.ts did not load/],
        [{ tools: { toolNames: [], extensionFactories: [broken] } }, /the guard is broken/],
    ];
    for (const [more, message] of later)
        await assert.rejects(research(more), { code: "bad_config", message });
    assert.deepEqual(modelRequests(), []);
});

test("the example of plugin.md reports", async () => {
    const reports = [];
    process.env.PI_CODING_AGENT_DIR = agentDir;
    const names = {
        agentDir,
        workDir,
        target: "web",
        deliver: (_job, outcome) => reports.push(outcome),
        logger: console,
        yourSearch: base.search,
    };
    const { delegator } = await runExample("plugin.md", "yourSearch", names, {
        "new ScopedSandboxDelegator": "export const delegator = $&",
    });
    script({ call: [searching(), fetching("http://site.test/page")] }, { say: "Owls hoot." });
    const author = { id: "42", name: "Mia", tier: "member", principalId: "p" };
    delegator.start({ channel: "discord:1", target: "web", author, title: "T", task: "Owls?" });
    await delegator.idle();
    assert.deepEqual(reports, [{ ok: true, report: "Owls hoot." }]);
    assert.match(resultsShown().join(), /found owls.*They hoot/s);
});
