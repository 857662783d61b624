import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { runPrecheck, runTurn } from "rts-plugin/client";
import { boot, FAILED, HELLO } from "./boot.mjs";
import {
    folder,
    MODEL_URL,
    modelRequests,
    newConfig,
    saved,
    script,
    toolResults,
    workspaceOf,
} from "./support.mjs";

const MIA = { id: "42", name: "Mia", principalId: "p-mia" };
const shell = { limits: { require: "none" } };
const touch = (name) => ["host_shell", { command: `touch ${name}` }];
const filesOf = (config) => fs.readdirSync(`${workspaceOf(config)}/files`).sort();
const warningsOf = (host) => host.logs.flatMap(({ warning }) => warning ?? []).join("\n");

test("approve hears of the call and its speaker, after the rules, and only true lets it run", async () => {
    const asked = [];
    const answers = { yes: async () => true, no: () => false, one: () => 1, boom: assert.fail };
    const { host, options } = await boot({
        docs: { roots: [{ name: "manual", path: folder({ "owls.md": "They hoot.\n" }) }] },
        files: { needsApproval: ["write_file"] },
        shell: { ...shell, allowRegex: [/^touch \w+$/], deny: ["touch denied"] },
        egress: { rules: [{ host: "127.0.0.1", ports: [1], channels: ["discord:1"] }] },
        approve({ signal, ...request }) {
            asked.push(request);
            return answers[request.input.content ?? request.input.command.slice(6)](signal);
        },
    });
    const writing = (path, content) => ["host_write_file", { path, content }];
    const calls = [
        ["host_docs_search", { root: "manual", text: "hoot" }],
        ...["yes", "no", "one", "boom", "denied"].map(touch),
        writing("written", "yes"),
        writing("unwritten", "no"),
    ];
    script({ call: calls }, {});
    assert.deepEqual(await host.say("Go"), HELLO);
    assert.match(toolResults()[0], /owls.md:1: They hoot/);
    assert.deepEqual(filesOf(options), ["written", "yes"]);
    const first = { name: "shell", input: { command: "touch yes" } };
    assert.deepEqual(
        [asked[0], asked.length],
        [{ ...first, channel: "discord:1", speaker: MIA }, 6],
    );
    assert.match(warningsOf(host), /approve failed, so shell is denied/);
});

test("with no approve, or one that never answers, the call is denied", async () => {
    const { host, options } = await boot({ shell });
    assert.match(warningsOf(host), /no option approve/);
    script({ call: [touch("a")] }, {});
    assert.deepEqual(await host.say("Go"), HELLO);
    assert.match(toolResults()[0], /approv/);
    assert.ok(!fs.existsSync(`${workspaceOf(options)}/files/a`));

    const config = { ...newConfig(), shell };
    const stop = new AbortController();
    let heard;
    const approve = ({ signal }) => {
        heard = signal;
        stop.abort();
        return new Promise(() => {});
    };
    script({ call: [touch("a")] }, {});
    const request = { channel: "discord:1", speaker: MIA, text: "Go" };
    await assert.rejects(runTurn(request, { config, approve, signal: stop.signal }), {
        code: "cancelled",
    });
    assert.ok(heard.aborted && !fs.existsSync(`${workspaceOf(config)}/files/a`));
});

test("each proxy gets its own login, and never another's", async () => {
    const logins = new Set();
    const server = http.createServer((request, response) => {
        const { url, method, headers } = request;
        logins.add(`${url} ${atob(headers["proxy-authorization"].slice("Basic ".length))}`);
        const relay = (answer) =>
            answer.pipe(response.writeHead(answer.statusCode, answer.headers));
        request.pipe(http.request(url, { method, headers }, relay));
    });
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    const proxy = `http://127.0.0.1:${server.address().port}`;
    const tools = [
        {
            name: "find",
            remoteName: "find-pages",
            description: "Finds",
            parameters: { type: "object" },
        },
    ];
    const wiki = { name: "wiki", url: `${process.env.MCP_URL}/stateless`, tools, proxy };
    let login = "model:p-mia";
    const hooks = {
        proxyAuth: ({ speaker }) => speaker.principalId === "p-mia" && login,
        mcp: [{ name: "wiki", proxyAuth: () => "wiki:secret" }],
    };
    const marked = { proxyAuth: { host: true } };
    const config = saved({ ...newConfig(), ...marked, proxy, mcp: [{ ...wiki, ...marked }] });
    const inline = { ...hooks, proxy, mcp: [{ ...wiki, ...hooks.mcp[0] }] };
    for (const options of [inline, { config, ...hooks }]) {
        const { host } = await boot(options);
        logins.clear();
        script({ call: [["mcp_0_find", { query: "owls" }]] }, {});
        assert.deepEqual(await host.say("Go"), HELLO);
        assert.deepEqual([...logins], [`${MODEL_URL} model:p-mia`, `${wiki.url} wiki:secret`]);
    }
    logins.clear();
    const servers = [{ ...wiki, ...marked, tools: ["find-pages"] }];
    const check = `export default async ({ mcp }) =>
        ({ wake: false, note: JSON.stringify(await mcp.call("wiki", "find-pages", { query: "q" })) });`;
    const { note } = await runPrecheck(
        { script: check },
        {
            config: { ...newConfig(), precheck: { servers } },
            proxyAuth: ({ server }) => `${server}:own`,
        },
    );
    assert.match(note, /Pages about q/);
    assert.deepEqual([...logins], [`${wiki.url} wiki:own`]);

    login = undefined;
    const { host } = await boot(inline);
    assert.deepEqual([await host.say("Go"), modelRequests()], [FAILED, []]);
    await assert.rejects(
        boot({ config, mcp: hooks.mcp }),
        /proxyAuth of the model: .* no function/,
    );
});

test("a wrong option stops the start, by name", async () => {
    const cases = [
        [{ approve: true }, /approve: must be a function/],
        [{ shell: { allowRegex: [/^ls$/i] } }, /cannot hold a RegExp's flags/],
        [{ shell: { needsApproval: () => false } }, /needsApproval: cannot be a function/],
        [{ files: { readonly: true } }, /files.*readonly/],
        [{ docs: { roots: [{ name: "all", path: "/" }] } }, /docs\.roots\[0\]\.path/],
    ];
    for (const [options, message] of cases)
        await assert.rejects(boot(options), message, String(message));
});
