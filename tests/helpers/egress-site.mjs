// An upstream for rts-egress, in a namespace that ./netns made: node egress-site.mjs DIR
//
// HTTPS on port 8443 with DIR/server.{key,pem}, and HTTP on 8000. Port 7 sends back what it gets,
// and "bye" after its end. Once ready, it makes DIR/site.ready. Each request is a line of
// DIR/site.jsonl.
//
//   /sum       the method, the body's length and its SHA-256
//   /duplex    each piece of the body, as soon as it comes
//   /early     413, before the body has ended
//   /pieces    the JSON array that is its body, a piece at a time; a number is a pause in ms
//   /git/…     the repositories in DIR/git, and /@… the npm package DIR/package.tgz; both need
//              $API_TOKEN as a bearer
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { buffer, json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const dir = process.argv[2];

async function sum(request, response) {
    const body = await buffer(request);
    const digest = createHash("sha256").update(body).digest("hex");
    response.end(`${request.method} ${body.length} ${digest}`);
}

// Ending the response would reset the connection, which the answer might not survive.
function early(request, response) {
    response.writeHead(413, { "content-length": 3 }).write("big");
    request.resume();
}

async function pieces(request, response) {
    for (const piece of await json(request)) {
        if (typeof piece === "number") await sleep(piece);
        else response.write(piece);
    }
    response.end();
}

async function git(request, response) {
    const [path, query = ""] = request.url.split("?");
    const backend = spawn("git", ["http-backend"], {
        env: {
            PATH: process.env.PATH,
            GIT_PROJECT_ROOT: dir,
            GIT_HTTP_EXPORT_ALL: "1",
            REMOTE_USER: "test",
            PATH_INFO: path,
            QUERY_STRING: query,
            REQUEST_METHOD: request.method,
            CONTENT_TYPE: request.headers["content-type"],
            HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
            GIT_PROTOCOL: request.headers["git-protocol"],
        },
    });
    request.pipe(backend.stdin).on("error", () => {});
    const answer = await buffer(backend.stdout);
    const end = answer.indexOf("\r\n\r\n");
    for (const line of answer.toString("latin1", 0, end).split("\r\n")) {
        response.setHeader(...line.split(": "));
    }
    response.end(answer.subarray(end + 4));
}

function npm(request, response) {
    if (request.url.endsWith(".tgz")) return response.end(fs.readFileSync(`${dir}/package.tgz`));
    const name = decodeURIComponent(request.url.slice(1));
    const dist = { tarball: `https://${request.headers.host}/${name}/-/package-1.0.0.tgz` };
    const versions = { "1.0.0": { name, version: "1.0.0", dist } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions }));
}

const routes = {
    sum,
    pieces,
    git,
    npm,
    duplex: (request, response) => request.pipe(response),
    early,
};

function serve(request, response) {
    const { method, url, headers, socket } = request;
    const line = JSON.stringify({ method, url, headers, from: socket.remotePort });
    fs.appendFileSync(`${dir}/site.jsonl`, `${line}\n`);
    const name = url.startsWith("/@") ? "npm" : url.split(/[/?]/)[1];
    const isTrusted = headers.authorization === `Bearer ${process.env.API_TOKEN}`;
    if (["git", "npm"].includes(name) && !isTrusted) return response.writeHead(401).end();
    Promise.resolve(routes[name](request, response)).catch(() => response.destroy());
}

function echo(socket) {
    socket.on("error", () => {}).pipe(socket, { end: false });
    socket.on("end", () => socket.end("bye"));
}

const [key, cert] = ["key", "pem"].map((type) => fs.readFileSync(`${dir}/server.${type}`));
await Promise.all([
    once(https.createServer({ key, cert }, serve).listen(8443), "listening"),
    once(http.createServer(serve).listen(8000), "listening"),
    once(net.createServer({ allowHalfOpen: true }, echo).listen(7), "listening"),
]);
fs.writeFileSync(`${dir}/site.ready`, "");
