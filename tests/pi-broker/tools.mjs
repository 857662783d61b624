// Host tools and MCP: node tools.mjs SCENARIO
import assert from "node:assert/strict";
import { webcrypto } from "node:crypto";
import fs from "node:fs";
import {
    BOB,
    bound,
    eventually,
    HI,
    jsonLines,
    MESSAGES,
    MIA,
    MIB,
    run,
    script,
    seen,
    start,
} from "./rig.mjs";

globalThis.crypto ??= webcrypto;

const image = { data: "aGk=", mimeType: "image/png" };
const rpc = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });
const mcpUrl = () => fs.readFileSync("mcp/url", "utf8");

// The official client, on the broker's socket.
async function mcpClient(broker, server) {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const { StreamableHTTPClientTransport } = await import(
        "@modelcontextprotocol/sdk/client/streamableHttp.js"
    );
    async function fetch(url, { method, body, headers }) {
        const options = { method, headers: Object.fromEntries(headers) };
        const answer = await broker.ask(url.pathname, body, options);
        return new Response(answer.text, answer);
    }
    const client = new Client({ name: "test", version: "1" });
    client.onerror = (error) => assert.fail(error);
    const url = new URL(`http://broker/mcp/${server}`);
    await client.connect(new StreamableHTTPClientTransport(url, { fetch }));
    return client;
}

await run({
    async host() {
        const broker = await bound({ tools: [{ name: "Look-up", host: true }] });
        const call = (input) => broker.ask("/tools/Look-up", { input, speaker: BOB, channel: "x" });
        broker.answers.tool = ({ input }) => input.answer;
        const photo = { ...image, data: Buffer.alloc(2 * MIB).toString("base64") };
        for (const [answer, response] of [
            [{ value: "noon" }, { ok: true, text: "noon" }],
            [{ refusal: "No." }, { ok: false, error: "No." }],
            [{ value: { ok: true, image: photo } }, { ok: true, image: photo }],
            [{ value: { ok: true, text: "x".repeat(1_000_000) } }],
            [{ error: "ENOENT /home/operator" }, 502],
            [{ value: { text: "no ok" } }, 502],
            [{ value: { ok: true, text: "x".repeat(1_000_001) } }, 502],
            [{ value: { ok: true, image: { ...image, mimeType: "text/html" } } }, 502],
            [{ value: { ok: true, text: "secret", privateTo: "" } }, 502],
            [{ value: { ok: true, text: "secret", privateTo: 7 } }, 502],
            [{ value: { ok: true, text: "secret", private_to: "p1" } }, 502],
        ]) {
            const { status, json, text } = await call({ answer });
            if (response === 502) assert.deepEqual([status, text], [502, "Bad Gateway"]);
            else assert.deepEqual(json, response ?? answer.value);
        }
        const { id: _id, input: _input, timeoutMs, ...context } = broker.said("call", "tool")[0];
        assert.deepEqual(context, {
            call: "tool",
            name: "Look-up",
            profile: "main",
            thinking: "xhigh",
            channel: "test:lobby",
            speaker: MIA,
            turnId: "t1",
        });
        assert.ok(timeoutMs > 0 && timeoutMs <= 300_000);
        assert.equal((await call([])).status, 400);
        assert.equal(await broker.status("/tools/other", { input: {} }), 404);

        const abandoned = broker.begin("/tools/Look-up", { input: {} });
        await eventually(() => broker.said("call", "tool").length === 12);
        abandoned.destroy();
        await eventually(() => broker.said("cancel", broker.said("call").at(-1).id).length === 1);
        assert.equal((await broker.unbind()).usage.toolCalls, 12);
        assert.equal(broker.said("event", "tool").length, 12);
    },

    async command() {
        const say = 'eval "$(sed "s/.*:.//; s/..$//" | base64 -d)"';
        const broker = await bound({ tools: [{ name: "sh", command: ["sh", "-c", say] }] });
        broker.answers.private = () => ({ value: true });
        const ours = '{"ok":false,"error":{"code":"refused"}}';
        const secret = { ok: true, text: "secret", privateTo: "p1" };
        for (const [command, response] of [
            ['printf "$RTS_PRINCIPAL_ID $MODEL_API_KEY."', { ok: true, text: "p1 ." }],
            ["printf No.; exit 1", { ok: false, error: "No." }],
            ["printf /home/operator; exit 2", 502],
            [`printf '${ours}'; exit 1`, { ok: false, error: ours }],
            [`printf '{"ok":true,"mm":4}'`, { ok: true, text: '{"ok":true,"mm":4}' }],
            [`echo '${JSON.stringify({ ok: true, image })}'`, { ok: true, image }],
            [`printf '\\357\\273\\277%s\\r\\n' '${JSON.stringify(secret)}'`, secret],
            [`echo '${JSON.stringify(secret).slice(0, -1)}'`, 502],
        ]) {
            const input = { c: Buffer.from(command).toString("base64") };
            const { status, json } = await broker.ask("/tools/sh", { input });
            assert.deepEqual(json || status, response, command);
        }
    },

    async private() {
        const broker = await bound({ tools: [{ name: "recall", host: true }] });
        const secret = { ok: false, error: "secret", privateTo: "p1" };
        const recall = (answer) => broker.ask("/tools/recall", { input: { answer } });
        broker.answers.tool = ({ input }) => input.answer;
        broker.answers.private = () => ({ value: true });
        script({});
        assert.deepEqual((await recall({ value: secret })).json, secret);
        assert.deepEqual((await recall({ refusal: "secret", privateTo: "p1" })).json, secret);
        assert.equal(await broker.status(MESSAGES, HI), 200);

        broker.answers.private = () => ({ value: false });
        assert.equal((await recall({ value: "public" })).status, 200);
        const { status, text } = await recall({ value: secret });
        assert.deepEqual([status, text], [409, "Conflict"]);
        assert.equal(await broker.status(MESSAGES, HI), 410);
        assert.equal((await recall({ value: "public" })).status, 410);
        assert.equal(seen().length, 1);
        await broker.unbind();
        await broker.bind();
        assert.equal(await broker.status(MESSAGES, HI), 200);
    },

    async mcp() {
        const names = ["stateless", "json", "stateful", "modern"];
        const tools = ["find-pages", "locate", "broken"];
        const token = { host: true };
        const broker = await start({
            mcp: names.map((name) => ({ name, url: `${mcpUrl()}/${name}`, tools, token })),
        });
        broker.answers.mcpKey = ({ server, speaker }) => ({
            value: `key-${server}-${speaker?.id}`,
        });
        assert.deepEqual((await broker.ask("/mcp-tools")).json, {
            servers: names.map((name) => ({ name, tools })),
        });
        await broker.order("startup");
        const clients = [];
        for (const name of names) {
            const client = await mcpClient(broker, name);
            const listed = (await client.listTools()).tools;
            assert.deepEqual(listed.map((tool) => tool.name).sort(), [...tools].sort());
            assert.equal(listed[0].inputSchema.type, "object");
            clients.push(client);
        }
        await broker.bind();
        for (const client of clients) {
            const call = (name, args) => client.callTool({ name, arguments: args });
            assert.equal(
                (await call("find-pages", { query: "cats" })).content[0].text,
                "Pages about cats",
            );
            assert.equal((await call("locate", { region: "eu" })).content[0].text, "In eu");
            assert.equal((await call("broken")).isError, true);
            await client.ping();
        }
        // Calls at once share the turn's one session.
        const find = (id) =>
            rpc("tools/call", { name: "find-pages", arguments: { query: "" } }, id);
        const headers = { "mcp-session-id": "another-channels" };
        const answers = await Promise.all(
            ["a", 2, "c", 4].map((id) => broker.ask("/mcp/stateful", find(id), { headers })),
        );
        assert.deepEqual(
            answers.map(({ json }) => json.id),
            ["a", 2, "c", 4],
        );
        assert.ok(answers.every(({ json, headers }) => json.result && !headers["mcp-session-id"]));
        await broker.unbind();

        const requests = jsonLines("mcp/requests.jsonl");
        for (const { url, method, headers } of requests) {
            const speaker = method === "tools/call" ? "42$" : "";
            assert.match(headers.authorization, RegExp(`^Bearer key-${url.slice(1)}-${speaker}`));
        }
        const stateful = requests.filter(({ url }) => url === "/stateful");
        const sessions = (list) =>
            new Set(list.flatMap(({ headers }) => headers["mcp-session-id"] ?? []));
        assert.equal(sessions(stateful).size, 2);
        await eventually(() =>
            jsonLines("mcp/requests.jsonl").some(({ verb }) => verb === "DELETE"),
        );
    },

    async mcpProgram() {
        const dir = `${process.cwd()}/server`;
        const command = ["python3", `${dir}/main.py`];
        const env = { TOKEN: { host: true } };
        const tools = ["do", { name: "other", remoteName: "do", description: "Ours." }];
        const broker = await start({ mcp: [{ name: "own", command, mounts: [dir], env, tools }] });
        broker.answers.mcpKey = ({ variable, speaker }) => ({
            value: `${variable}-${speaker?.id}`,
        });
        const ask = async (...request) =>
            (await broker.ask("/mcp/own", rpc(...request))).json.result;
        const described = async () =>
            (await ask("tools/list")).tools.map((tool) => tool.description);
        const does = async (what) =>
            (await ask("tools/call", { name: "other", arguments: { what, with: "TOKEN" } }))
                .content[0].text;
        await broker.order("startup");
        assert.deepEqual(await described(), ["Does things.", "Ours."]);
        fs.writeFileSync(`${dir}/description`, "Changed.");

        const instances = [];
        for (let turn = 0; turn < 2; turn++) {
            await broker.bind();
            assert.deepEqual(await described(), ["Does things.", "Ours."]);
            instances.push(...(await Promise.all([1, 2, 3, 4].map(() => does("instance")))));
            assert.equal(await does("length"), String("TOKEN-42".length));
            await broker.unbind();
        }
        assert.deepEqual(
            instances,
            [0, 0, 0, 0, 4, 4, 4, 4].map((index) => instances[index]),
        );
        assert.notEqual(instances[0], instances[4]);
    },

    async mcpRefusals() {
        const wiki = { name: "wiki", url: `${mcpUrl()}/json`, tools: ["find-pages"] };
        const broker = await start({
            mcp: [
                { ...wiki, token: { env: "MODEL_API_KEY" } },
                { ...wiki, name: "other" },
            ],
            profiles: { main: { model: "m", mcp: ["wiki"] } },
        });
        const find = (query) => rpc("tools/call", { name: "find-pages", arguments: { query } });
        const ping = () => broker.status("/mcp/wiki", rpc("ping"));
        broker.answers.worker = () => ({ status: 200 });
        assert.equal(await ping(), 410);
        await broker.order("startup");
        assert.equal(await broker.status("/mcp/wiki", find("x")), 403);
        assert.equal(await broker.status(MESSAGES, HI), 410);
        for (let call = 2; call <= 32; call++) assert.equal(await ping(), 200);
        // Nothing that a worker does brings the scope back.
        assert.equal(await broker.status("/worker/ready", {}), 200);
        assert.equal(await broker.status("/mcp-tools"), 200);
        assert.equal(await ping(), 402);

        await broker.bind();
        assert.equal((await broker.order("startup")).error.code, "busy");
        for (const [body, status] of [
            [rpc("tools/call", { name: "get-rain", arguments: {} }), 403],
            [rpc("tools/call", { name: "find-pages\0", arguments: {} }), 403],
            [rpc("tools/call", { name: "find-pages", arguments: [] }), 403],
            [rpc("resources/read", { uri: "file:///" }), 403],
            [rpc("ping", {}, {}), 400],
            [[find("x")], 400],
        ])
            assert.equal(await broker.status("/mcp/wiki", body), status, JSON.stringify(body));
        assert.equal(await broker.status("/mcp/other", find("x")), 404);
        assert.equal(await broker.status("/mcp/wiki", "", { method: "DELETE" }), 405);
        assert.deepEqual(jsonLines("mcp/requests.jsonl"), []);

        assert.equal(await broker.status("/mcp/wiki", find("x")), 200);
        assert.equal(await broker.status("/mcp/wiki", find(process.env.MODEL_API_KEY)), 502);
        await broker.unbind();
        assert.equal(await ping(), 410);
    },
});
