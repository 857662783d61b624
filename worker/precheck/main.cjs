// Runs one precheck script, under Node or Bun. The script shares this process, so nothing here is a
// defence: the sandbox and the broker are. This is CommonJS because Node starts that sooner.
const fs = require("node:fs");

/**
 * @typedef {object} Input What rts-precheck writes to stdin.
 * @property {string} script
 * @property {string} firedAt
 * @property {string} timeZone
 * @property {string} today
 * @property {{id: string | number, title: string}} schedule
 * @property {{name: string, tools: string[]}[]} servers
 *
 * @typedef {object} ToolResult
 * @property {{type?: string, text?: string}[]} [content]
 * @property {unknown} [structuredContent]
 * @property {boolean} [isError]
 */

const SOCKET = "/broker/broker.sock";
const SCRIPT = "/tmp/precheck.mjs";
const MAX_RESULT_BYTES = 64 * 1024;
const MAX_ERROR_CHARS = 1000;

/** @type {Record<number, string>} */
const REFUSALS = {
    403: "the tool is not granted, or its arguments are not an object",
    404: "the server is not granted",
    409: "another call is pending; await each call before the next",
    410: "the run has ended",
    413: "the arguments are larger than 64 KiB",
    429: "the run has used all its calls",
    502: "the call failed; the operator's log has the cause",
};

// Taken before the script can replace them.
const { stringify } = JSON;
const { writeSync } = fs;
const exit = process.exit.bind(process);

/**
 * @param {string} path
 * @param {string} body
 * @returns {Promise<{status: number, text: string}>}
 */
function post(path, body) {
    return new Promise((resolve, reject) => {
        const options = { socketPath: SOCKET, method: "POST", path, agent: false };
        const request = require("node:http").request(options, (response) => {
            let text = "";
            response.setEncoding("utf8").on("error", reject);
            response.on("data", (chunk) => {
                text += chunk;
            });
            response.on("end", () => resolve({ status: response.statusCode ?? 0, text }));
        });
        request.on("error", reject).end(body);
    });
}

/**
 * @param {ToolResult} result
 * @returns {string | undefined}
 */
function firstText({ content }) {
    return Array.isArray(content) ? content.find((part) => part?.type === "text")?.text : undefined;
}

/** @param {Input["servers"]} servers */
function mcpClient(servers) {
    /**
     * Even a call that is plainly not granted goes to the broker, which counts it.
     * @param {string} server
     * @param {string} name
     * @param {object} [args]
     * @returns {Promise<ToolResult>}
     */
    async function call(server, name, args = {}) {
        /** @param {string} why */
        const failure = (why) => new Error(`${server}/${name}: ${why}`);
        if (servers.length === 0) throw failure("the server is not granted");
        const body = stringify({ method: "tools/call", params: { name, arguments: args } });
        const { status, text } = await post(`/mcp/${encodeURIComponent(server)}`, body).catch(
            (error) => Promise.reject(failure(error.message)),
        );
        if (status !== 200) throw failure(REFUSALS[status] ?? `refused with status ${status}`);
        const { result, error } = JSON.parse(text);
        if (error) throw failure(error.message ?? "the server gave an error");
        if (result.isError === true) throw failure(firstText(result) ?? "the tool gave an error");
        return result;
    }

    /**
     * @param {string} server
     * @param {string} name
     * @param {object} [args]
     * @returns {Promise<unknown>}
     */
    async function json(server, name, args) {
        const result = await call(server, name, args);
        if (result.structuredContent !== undefined) return result.structuredContent;
        const text = firstText(result);
        try {
            return text && JSON.parse(text);
        } catch {
            return text;
        }
    }

    return { call, json };
}

/**
 * Node names the line of a syntax error only when asked to check the file.
 * @returns {string}
 */
function syntaxReport() {
    const { spawnSync } = require("node:child_process");
    return spawnSync(process.execPath, ["--check", SCRIPT], { encoding: "utf8" }).stderr ?? "";
}

/**
 * What was thrown, and on which line of the script.
 * @param {any} thrown
 * @returns {string}
 */
function explain(thrown) {
    const error = thrown?.errors?.[0]?.position ? thrown.errors[0] : thrown; // Bun's syntax errors
    if (typeof error?.message !== "string") return `the script threw ${stringify(error)}`;
    /** @param {unknown} trace */
    const lineIn = (trace) => /precheck\.mjs:(\d+)/.exec(String(trace))?.[1];
    const isNodeSyntax = error instanceof SyntaxError && !process.versions.bun;
    const line =
        error.position?.line ?? lineIn(error.stack) ?? (isNodeSyntax && lineIn(syntaxReport()));
    const name = error.name === "BuildMessage" ? "SyntaxError" : (error.name ?? "Error");
    return `${line ? `line ${line}: ` : ""}${name}: ${error.message}`;
}

/**
 * @param {number} fd
 * @param {Buffer} bytes
 */
function writeAll(fd, bytes) {
    for (let sent = 0; sent < bytes.length; ) {
        try {
            sent += writeSync(fd, bytes, sent);
        } catch (error) {
            if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") exit(1);
        }
    }
}

/**
 * The runtime's own streams queue what a pipe has no room for. That could use up the memory, and
 * Bun would write it after the result.
 */
function sendLogsToStderr() {
    /** @type {import("node:stream").Writable | undefined} */
    let log;
    const get = () => {
        const { Writable } = require("node:stream");
        log ??= new Writable({
            write(chunk, _encoding, done) {
                writeAll(2, chunk);
                done();
            },
        });
        return log;
    };
    Object.defineProperties(process, { stdout: { get }, stderr: { get } });
}

/**
 * Writes the result as the last line of stdout, and lets nothing of the script run after it.
 * @param {string} line
 * @returns {never}
 */
function finish(line) {
    process.removeAllListeners("exit");
    writeAll(1, Buffer.from(`\n${line}\n`));
    return exit(0);
}

/** @param {string} why */
function fail(why) {
    finish(`{"ok":false,"error":${stringify(why.slice(0, MAX_ERROR_CHARS))}}`);
}

/** @param {unknown} thrown */
function failWith(thrown) {
    try {
        fail(explain(thrown));
    } catch {
        fail("the script threw a value that cannot be shown");
    }
}

async function main() {
    /** @type {Input} */
    const { script, firedAt, timeZone, today, schedule, servers } = JSON.parse(
        fs.readFileSync(0, "utf8"),
    );
    // Bun's console does not use these streams, and replacing them slows its start.
    if (!process.versions.bun || /stdout|stderr/.test(script)) sendLogsToStderr();
    fs.writeFileSync(SCRIPT, script);
    const { default: decide } = await import(SCRIPT);
    if (typeof decide !== "function") return fail("the script must `export default` a function");

    const mcp = mcpClient(servers);
    const result = await decide({ mcp, firedAt: new Date(firedAt), timeZone, today, schedule });
    const line = `{"ok":true,"result":${stringify(result) ?? "null"}}`;
    if (Buffer.byteLength(line) > MAX_RESULT_BYTES) fail("the script's answer is over 64 KiB");
    finish(line);
}

process.on("uncaughtException", failWith);
process.on("unhandledRejection", failWith);
process.on("beforeExit", () => fail("the script waits for a promise that can never settle"));
process.on("exit", () => fail("the script exited instead of returning an answer"));
main().catch(failWith);
