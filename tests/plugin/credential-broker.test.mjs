// Runs only inside the private internet of helpers/internet.bash.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { test } from "node:test";
import { createCredentialBroker, createShellTool } from "rts-plugin/client";
import {
    demandPrivateInternet,
    descendants,
    eventually,
    folder,
    isRunning,
    jsonLines,
    T,
    user,
} from "./support.mjs";

demandPrivateInternet();
const zone = {
    "site.test": ["44.0.0.1"],
    "a.site.test": ["44.0.0.1"],
    "other.test": ["44.0.0.2"],
    "inner.test": ["10.0.0.1"],
};
fs.writeFileSync(`${T}/net/zone.json`, JSON.stringify(zone));
fs.writeFileSync(`${T}/net/routes.json`, JSON.stringify({ "/echo": { echo: true } }));

const TOKEN = "tok-Zq7x9Lm4Tc2Vb8";
const warnings = [];
const base = { ...user, caFile: `${T}/ca.pem`, onWarning: (warning) => warnings.push(warning) };
const lastHeaders = () =>
    jsonLines(`${T}/net/seen.jsonl`).findLast(({ request }) => request).headers;
const CURL = ["-s", "-o", "/dev/null", "-w", "%{http_code}"];

// The status that curl gets, or 000.
const statusOf = (url, env, ...more) =>
    new Promise((resolve) => {
        const options = { env: { PATH: process.env.PATH, ...env } };
        execFile("curl", [...CURL, ...more, url], options, (_error, stdout) => resolve(stdout));
    });

async function withBroker(options, use) {
    const broker = await createCredentialBroker({ ...base, ...options });
    try {
        await use(broker);
    } finally {
        await broker.close();
    }
}

test("a header's function is asked for each request, and only listed hosts are reached", async () => {
    let calls = 0;
    process.env.FROM_ENV = "from-the-environment";
    const rules = {
        "site.test": {
            Authorization: async () => `Bearer ${TOKEN}-${++calls}`,
            "x-fixed": "a-fixed-value",
            "x-env": { env: "FROM_ENV" },
        },
        "*.site.test": { authorization: ({ host }) => `Bearer for-${host}` },
    };
    await withBroker(
        { rules, allow: ["other.test", "inner.test"] },
        async ({ url, env, baseUrl }) => {
            assert.match(url, /^http:\/\/127\.0\.0\.1:\d+$/);
            assert.deepEqual([env.HTTPS_PROXY, env.http_proxy], [url, url]);
            for (const count of [1, 2]) {
                const own = ["-H", "Authorization: mine"];
                assert.equal(await statusOf(`${baseUrl("site.test")}/user`, env, ...own), "200");
                const { authorization, "x-fixed": fixed, "x-env": fromEnv } = lastHeaders();
                assert.deepEqual(
                    [authorization, fixed, fromEnv],
                    [`Bearer ${TOKEN}-${count}`, "a-fixed-value", "from-the-environment"],
                );
            }
            assert.equal(await statusOf(`${baseUrl("a.site.test")}/`), "200");
            assert.equal(lastHeaders().authorization, "Bearer for-a.site.test");
            assert.equal(await statusOf("http://other.test/", env), "200");
            assert.equal(lastHeaders().authorization, undefined);
            for (const target of ["http://third.test/", "http://inner.test/", "http://site.test/"])
                assert.equal(await statusOf(target, env), "403", target);
            assert.equal(calls, 2);
            assert.throws(() => baseUrl("https://site.test"), /is not a host's name/);
        },
    );
    assert.deepEqual(warnings, []);
});

test("a list of rules narrows a secret, and a function that fails sends nothing", async () => {
    const failing = () => assert.fail(TOKEN);
    const rules = [
        {
            host: "site.test",
            methods: ["GET"],
            pathPrefix: "/a",
            headers: { authorization: TOKEN },
        },
        { host: "site.test", pathPrefix: "/throws", headers: { authorization: failing } },
        { host: "site.test", pathPrefix: "/empty", headers: { authorization: () => undefined } },
        {
            host: "inner.test",
            allowHttp: true,
            ports: [80],
            headers: { authorization: "plain-http-key" },
        },
    ];
    await withBroker({ rules, allowPrivate: ["inner.test"] }, async ({ env, baseUrl }) => {
        const site = baseUrl("site.test");
        assert.equal(await statusOf(`${site}/a/b`), "200");
        assert.equal(await statusOf(`${site}/a/b`, {}, "-X", "DELETE"), "403");
        for (const path of ["throws", "empty"])
            assert.equal(await statusOf(`${site}/${path}`), "502");
        assert.equal(lastHeaders().authorization, TOKEN);
        assert.equal(await statusOf("http://inner.test/", env), "200");
    });
    assert.match(warnings.join(), /it threw AssertionError.*it gave no key/);
    assert.ok(!warnings.splice(0).join().includes(TOKEN));
});

test("listen adds an address for some clients, and close ends everything", async () => {
    const before = descendants();
    const options = { rules: { "site.test": { authorization: TOKEN } }, allow: ["inner.test"] };
    await withBroker(options, async (broker) => {
        const where = {
            host: "44.0.1.1",
            port: 3000,
            clients: "44.0.1.0/24",
            allow: ["other.test"],
        };
        const second = await broker.listen(where);
        const from = (address, url) => statusOf(url, second.env, "--interface", address);
        assert.equal(second.url, "http://44.0.1.1:3000");
        assert.equal(await from("44.0.1.2", `${second.baseUrl("site.test")}/`), "200");
        assert.equal(await from("44.0.1.2", "http://other.test/"), "200");
        assert.equal(await from("44.0.2.2", "http://other.test/"), "000");
        assert.equal(await statusOf("http://other.test/", broker.env), "403");
        await assert.rejects(broker.listen(where), /in use/);
        await assert.rejects(broker.listen({ host: "44.0.1.1" }), /--clients/);

        const open = net.connect(new URL(broker.url).port, "127.0.0.1").on("error", () => {});
        open.write("CONNECT site.test:443 HTTP/1.1\r\nHost: site.test:443\r\n\r\n");
        assert.match(String(await once(open, "data")), / 200 /);
        const closed = new Promise((resolve) => open.on("close", resolve));
        const children = descendants().filter((pid) => !before.includes(pid));
        await broker.close();
        await closed;
        await eventually(() => !children.some(isRunning));
        assert.equal(await from("44.0.1.2", "http://other.test/"), "000");
        await assert.rejects(broker.listen(), /is closed/);
    });
    for (const [more, message] of [
        [{ allow: ["https://site.test"] }, /allow\[0\]/],
        [{ rules: { "site.test": TOKEN } }, /^rules: site.test needs/],
        [{ rules: { "site.test": undefined } }, /^rules: site.test needs/],
        [{ rules: { "site.test": new Headers({ a: TOKEN }) } }, /^rules: site.test needs/],
        [{ rules: { "site.test": { a: undefined } } }, /^rules: site.test has no value for a$/],
        [{ rules: null }, /^rules: must be/],
        [{ rule: {} }, /"rule" is not one of/],
    ])
        await assert.rejects(createCredentialBroker({ ...base, ...more }), { message });
    assert.deepEqual(warnings, []);
});

test("a sandboxed command uses the credential, never sees it, and has no other way out", async () => {
    process.env.TMPDIR = folder();
    const shellWith = (options) =>
        createShellTool(folder(), {
            ...user,
            runRoot: `${T}/run`,
            needsApproval: false,
            ...options,
        });
    const stdoutOf = async (options, command) =>
        (await shellWith(options).execute({ command })).stdout;
    const curl = `curl ${CURL.join(" ")}`;
    const rules = { "site.test": { authorization: () => `Bearer ${TOKEN}` } };
    const socket = `${folder()}/proxy`;
    await withBroker({ rules, allow: ["other.test"], socket }, async (broker) => {
        const site = broker.baseUrl("site.test");
        const command = `${curl} http://other.test/; ${curl} --noproxy '*' http://44.0.0.2/
            ${curl} ${site}/user; echo; env; curl -s $HTTP_PROXY/__broker/site.test/echo`;
        const stdout = await stdoutOf({ broker }, command);
        assert.match(stdout, /^200000200\n.*HTTPS_PROXY=/s);
        assert.deepEqual(
            [lastHeaders().authorization, stdout.includes(TOKEN)],
            [`Bearer ${TOKEN}`, false],
        );

        const narrower = { broker, network: { allow: ["a.site.test"] } };
        const both = `${curl} http://other.test/; ${curl} http://a.site.test/`;
        assert.equal(await stdoutOf(narrower, both), "403200");
        assert.deepEqual(fs.readdirSync(process.env.TMPDIR), []);
    });
    assert.ok(!fs.existsSync(socket));
    await withBroker({ rules }, async (broker) => {
        const onHost = { broker, unsandboxedHostShell: true, runRoot: undefined };
        assert.equal(await stdoutOf(onHost, `${curl} http://other.test/`), "403");
    });

    const direct = `${curl} http://44.0.0.2/`;
    const unbrokered = { network: { allow: ["44.0.0.2"] }, onWarning: base.onWarning };
    assert.equal(await stdoutOf({ network: "default" }, direct), "200");
    assert.equal(await stdoutOf(unbrokered, direct), "000");
    assert.match(warnings.splice(0).at(-1), /needs a broker/);
    assert.throws(() => shellWith({ network: { allow: ["http://other.test"] } }), /allow\[0\]/);
});

test("the guide's example works", async () => {
    const guide = fs.readFileSync(
        `${process.env.RTS_PREFIX}/share/doc/rts/tools-client.md`,
        "utf8",
    );
    const example = guide
        .match(/## The credential broker\s+```js\n(.*?)```/s)[1]
        .replaceAll("api.github.com", "site.test")
        .replace("Broker({", `Broker({ ...${JSON.stringify(base)},`)
        .replace(
            '"project", {',
            `"${folder()}", { ...${JSON.stringify(user)}, runRoot: "${T}/run",`,
        );
    const imports = 'import { createCredentialBroker, createShellTool } from "rts-plugin/client";';
    fs.writeFileSync("example.mjs", imports + example);
    const env = { ...process.env, GITHUB_TOKEN: "from-the-guide" };
    await once(spawn(process.execPath, ["example.mjs"], { env, stdio: "inherit" }), "exit");
    assert.equal(lastHeaders().authorization, "Bearer from-the-guide");
});

test("the proxy does not outlive a host that is killed", async () => {
    const source = `import { createCredentialBroker } from "rts-plugin/client";
        console.log((await createCredentialBroker(${JSON.stringify(user)})).url);`;
    fs.writeFileSync("killed.mjs", source);
    const host = spawn(process.execPath, ["killed.mjs"], { stdio: ["ignore", "pipe", "inherit"] });
    await once(host.stdout, "readable");
    const children = descendants(host.pid);
    assert.ok(children.length > 0);
    host.kill("SIGKILL");
    await eventually(() => !children.some(isRunning));
});
