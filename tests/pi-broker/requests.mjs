// What reaches the Messages API: node requests.mjs SCENARIO
import assert from "node:assert/strict";
import { BOB, bound, HI, KEY, MESSAGES, MIB, run, script, seen, start } from "./rig.mjs";

const text = (words, more) => ({ type: "text", text: words, ...more });
const source = { type: "base64", media_type: "image/png", data: "aGk=" };
const image = (more) => ({ type: "image", source: { ...source, ...more } });
const user = (...content) => ({ messages: [{ role: "user", content }] });
const system = (...content) => ({ messages: [{ role: "system", content }] });
const tool = { name: "find", input_schema: { type: "object" } };
const cache = { cache_control: { type: "ephemeral", ttl: "1h" } };

async function sent(broker, body, path = MESSAGES, options = {}) {
    script({});
    const answer = await broker.ask(path, body, options);
    assert.equal(answer.status, 200, answer.text);
    return seen()[0];
}

// Adds a key to every object but the free-form ones.
function smuggle(value, key) {
    if (Array.isArray(value)) return value.map((item) => smuggle(item));
    if (typeof value !== "object" || key === "input" || key === "input_schema") return value;
    const members = Object.entries(value).map(([name, item]) => [name, smuggle(item, name)]);
    return { ...Object.fromEntries(members), smuggled: 1 };
}

await run({
    async rebuilt() {
        const broker = await bound();
        const prompt = {
            system: [text("Be brief.", cache)],
            messages: [
                { role: "user", content: [text("hi"), image()] },
                { role: "system", content: [], output_config: { effort: "high" } },
                {
                    role: "assistant",
                    content: [
                        { type: "thinking", thinking: "", signature: "c2ln" },
                        { type: "redacted_thinking", data: "eA==" },
                        { type: "tool_use", id: "t1", name: "find", input: { $ref: "x" } },
                    ],
                },
                {
                    role: "user",
                    content: [
                        { type: "tool_result", tool_use_id: "t1", content: [image()], ...cache },
                        { type: "tool_result", tool_use_id: "t2", content: "no", is_error: true },
                    ],
                },
                {
                    role: "system",
                    clear_at: "never",
                    content: [
                        { type: "tool_removal", tool: { type: "tool_reference", name: "old" } },
                        {
                            type: "tool_addition",
                            tool: { type: "tool_definition", definition: tool },
                        },
                    ],
                },
            ],
            tools: [
                { ...tool, description: "Finds.", defer_loading: true, strict: true, ...cache },
            ],
            tool_choice: { type: "tool", name: "find", disable_parallel_tool_use: true },
            thinking: {
                type: "adaptive",
                display: "summarized",
                block_binding: { prefix_mismatch_behavior: "drop_block" },
            },
            output_config: { effort: "low" },
        };
        const reply = { max_tokens: 9, stream: true, temperature: 0.5, stop_sequences: ["END"] };
        const unwanted = {
            model: "dearer",
            fallbacks: [{ model: "dearer" }],
            mcp_servers: [{ url: "http://127.0.0.1:1/" }],
            container: "c",
            metadata: { user_id: "x" },
            service_tier: "auto",
        };
        const asked = smuggle({ ...prompt, ...reply, ...unwanted });
        assert.deepEqual((await sent(broker, asked)).body, { ...prompt, ...reply, model: "fixed" });
        const counted = await sent(broker, asked, `${MESSAGES}/count_tokens?beta=true`);
        assert.deepEqual(counted.body, { ...prompt, model: "fixed" });
        assert.equal(counted.url, "/v1/messages/count_tokens?beta=true");

        const sloppy = await sent(broker, {
            ...user(text("half \ud83d", { cache_control: { type: "forever" } })),
            tools: [
                { ...tool, description: "", input_schema: { $schema: "http://json-schema.org/" } },
            ],
            max_tokens: -1,
            stream: "true",
            top_k: "3",
            stop_sequences: Array(17).fill("x"),
            output_config: { effort: "heroic", format: {} },
        });
        assert.deepEqual(sloppy.body, {
            ...user(text("half \ufffd")),
            tools: [{ name: "find", input_schema: {} }],
            model: "fixed",
            max_tokens: 16384,
            stream: false,
        });
        const long = '{"type":"tool_use","id":"t","name":"n","input":{"n":12345678901234567890}}';
        const exact = await sent(broker, `{"messages":[{"role":"assistant","content":[${long}]}]}`);
        assert.ok(exact.text.includes(long));
    },

    async refused() {
        const broker = await bound();
        const search = { type: "web_search_20250305", name: "web_search", input_schema: {} };
        const remote = { ...tool, input_schema: { $ref: "http://127.0.0.1:1/" } };
        const addition = { type: "tool_definition", definition: search };
        const nested = { type: "tool_result", tool_use_id: "t", content: [{ type: "document" }] };
        const many = (count, item) => Array(count).fill(item);
        script({});
        for (const [body, status, words] of [
            [user(image({ type: "url", url: "http://127.0.0.1:1/" })), 400, "source.type"],
            [user(image({ type: "file", file_id: "f" })), 400, "source.type"],
            [user(image({ media_type: "image/svg+xml" })), 400, "media_type"],
            [user(image({ data: "aGk" })), 400, "base64"],
            [user(image({ data: "aG\nk" })), 400, "base64"],
            [user(image({ data: "" })), 400, "base64"],
            [user(text("a"), { type: "document" }), 400, "messages.0.content.1: Input tag"],
            [user({ type: "server_tool_use" }), 400, "Input tag"],
            [user(nested), 400, "Input tag"],
            [user({ type: "thinking", thinking: "x" }), 400, "signature"],
            [user({ type: "tool_use", id: "t", name: "a b", input: {} }), 400, "name"],
            [user({ type: "tool_use", id: "t", name: "a", input: [] }), 400, "input"],
            [user(...many(257, text("x"))), 400, "256 blocks"],
            [system(image()), 400, "messages.0.content.0: Input tag"],
            [system({ type: "tool_addition", tool: addition }), 400, "definition.type"],
            [{ messages: [{ role: "tool", content: "" }] }, 400, "messages.0: Unexpected role"],
            [{ messages: many(2001, HI.messages[0]) }, 400, "prompt is too long"],
            [{ ...HI, system: [{ type: "document" }] }, 400, "system"],
            [{ ...HI, tools: [search] }, 400, "tools[0].type"],
            [{ ...HI, tools: [remote] }, 400, "$ref"],
            [{ ...HI, tools: many(129, tool) }, 400, "128"],
            [{ ...HI, tool_choice: { type: "tool" } }, 400, "tool_choice"],
            [{ ...HI, thinking: { type: "enabled", budget_tokens: 1023 } }, 400, "budget_tokens"],
            [{ ...HI, thinking: { type: "enabled" } }, 400, "budget_tokens"],
            [{}, 400, "messages"],
            [[HI], 400, "object"],
            ['{"messages":', 400, "JSON"],
            ["[".repeat(65), 400, "deep"],
            [`[${"0,".repeat(262144)}0]`, 413, "values"],
        ]) {
            const { json, ...answer } = await broker.ask(MESSAGES, body);
            assert.equal(answer.status, status, words);
            assert.equal(json.type, "error");
            assert.ok(json.error.message.includes(words), `${words}: ${answer.text}`);
        }
        const oversize = await broker.promise(MESSAGES, 96 * MIB + 1).answer;
        assert.deepEqual([oversize.status, oversize.json.error.type], [413, "request_too_large"]);
        for (const path of [
            `${MESSAGES}?beta=false`,
            `${MESSAGES}?beta=true&x=1`,
            `${MESSAGES}/batches`,
            `${MESSAGES}/`,
            "/anthropic/v1/%6dessages",
            "/anthropic/v1/../v1/messages",
            "/anthropic/api/oauth/profile",
            "/model",
            "/worker/ready?beta=true",
        ])
            assert.equal(await broker.status(path, HI), 404, path);
        assert.equal(await broker.status(MESSAGES), 404);
        assert.deepEqual(seen(), []);

        const full = user(...many(256, text("x"))).messages;
        const most = { messages: [...full, ...many(1999, HI.messages[0])], tools: many(128, tool) };
        assert.equal((await sent(broker, most)).body.messages.length, 2000);
    },

    async large() {
        const broker = await bound();
        const data = (bytes) => Buffer.alloc(bytes, 7).toString("base64");
        assert.equal(await broker.status(MESSAGES, user(image({ data: data(20 * MIB + 1) }))), 400);
        const { body } = await sent(broker, user(image({ data: data(20 * MIB) })));
        assert.ok(body.messages[0].content[0].source.data === data(20 * MIB));
    },

    async effort() {
        const broker = await start({ maxOutputTokens: 20000 });
        const adaptive = { ...HI, thinking: { type: "adaptive" } };
        const greedy = {
            ...adaptive,
            output_config: { effort: "max" },
            messages: [{ role: "system", content: [], output_config: { effort: "max" } }],
            max_tokens: 200000,
        };
        const budgeted = { ...HI, thinking: { type: "enabled", budget_tokens: 100000 } };
        const modest = { ...adaptive, output_config: { effort: "low" } };
        for (const [thinking, top, unstated, budget] of [
            ["low", "low", "low", 2048],
            ["medium", "medium", "medium", 8192],
            ["high", "high", undefined, 16384],
            ["xhigh", "max", undefined, 19999],
        ]) {
            await broker.bind({ thinking });
            script({});
            for (const body of [greedy, adaptive, budgeted, modest])
                await broker.ask(MESSAGES, body);
            const [a, b, c, d] = seen().map(({ body }) => body);
            const efforts = [a, a.messages[0], b, c, d].map((one) => one.output_config?.effort);
            assert.deepEqual(efforts, [top, top, unstated, undefined, "low"]);
            assert.deepEqual(
                [a.max_tokens, c.thinking.budget_tokens, c.max_tokens],
                [20000, budget, budget + 1],
            );
            await broker.unbind();
        }
    },

    async headers() {
        const headers = {
            authorization: "Bearer guest",
            "x-api-key": "guest",
            cookie: "a=b",
            "anthropic-version": "1999-01-01",
            "content-type": "text/plain",
            "x-stainless-os": "Linux",
            "user-agent": "pi/1",
            "x-app": "x".repeat(257),
            "anthropic-beta":
                "mcp-client-2025-04-04, interleaved-thinking-2025-05-14,oauth-2025-04-20,extra-1,extra-1",
        };
        const common = {
            accept: "application/json, text/event-stream",
            "accept-encoding": "identity",
            "anthropic-version": "2023-06-01",
            "content-type": "application/json",
            "user-agent": "pi/1",
        };
        async function headersSent(broker) {
            const request = await sent(broker, HI, `${MESSAGES}?beta=true`, { headers });
            const { host: _host, "content-length": _length, ...rest } = request.headers;
            return rest;
        }
        assert.deepEqual(await headersSent(await bound({ betas: ["extra-1"] })), {
            ...common,
            "x-api-key": KEY,
            "anthropic-beta": "interleaved-thinking-2025-05-14,extra-1",
        });

        const broker = await bound({ apiKey: null, oauthToken: { host: true } });
        broker.answers.oauthToken = ({ channel, speaker }) => ({
            value: speaker.id === BOB.id ? "" : `token-${channel}-${speaker.principalId}`,
        });
        assert.deepEqual(await headersSent(broker), {
            ...common,
            authorization: "Bearer token-test:lobby-p1",
            "anthropic-beta": "oauth-2025-04-20,interleaved-thinking-2025-05-14",
        });
        await broker.unbind();
        await broker.bind({ speaker: BOB });
        script({});
        assert.equal(await broker.status(MESSAGES, HI), 502);
        assert.equal((await broker.unbind()).failure.code, "no_credential");
        assert.deepEqual(seen(), []);

        const command = ["sh", "-c", 'echo "$RTS_CHANNEL/$RTS_PRINCIPAL_ID"'];
        const commanded = await bound({ apiKey: { command } });
        assert.equal((await headersSent(commanded))["x-api-key"], "test:lobby/p1");
        // The sealed mode's key is in the config, and is not Pi's.
        assert.equal((await headersSent(await bound({ apiKey: null })))["x-api-key"], undefined);
    },
});
