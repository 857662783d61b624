// A DNS server and web sites for a namespace that ./netns made: node internet.mjs DIR [KEY CERT]
//
// It listens on every address: DNS on 53, HTTP on 80 and 8080, HTTPS on 443, and HTTP on port 81 of
// 44.0.0.1 alone. 44.0.7.1 accepts and stays silent, and 44.0.7.2 resets. Once ready, it makes
// DIR/ready. Each connection, request and query is a line of DIR/seen.jsonl.
//
// DIR/zone.json maps a name to its addresses, to a list of such lists (one for each lookup in
// turn), or to "hang" or "fail". DIR/routes.json maps a path to a reply, which has one of
//   text: TEXT    base64: BYTES    file: PATH    zeros: COUNT    raw: THE WHOLE ANSWER, AS LATIN-1
//   echo: true (the request's headers)    hang: true    drip: true (a body without end)
// and may have status, headers, location, type, chunked, encoding (gzip, br, deflate, raw) and cut
// (bytes to drop from the end). Any other path gets "hello".
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import zlib from "node:zlib";

const [dir, key, cert] = process.argv.slice(2);
const note = (event) => fs.appendFileSync(`${dir}/seen.jsonl`, `${JSON.stringify(event)}\n`);

function table(name) {
    const path = `${dir}/${name}.json`;
    return fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, "utf8")) : {};
}

function addressBytes(address) {
    if (net.isIPv4(address)) return address.split(".").map(Number);
    const normal = new URL(`http://[${address}]`).hostname.slice(1, -1);
    const [head, tail = []] = normal.split("::").map((half) => half.split(":").filter(Boolean));
    const words = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
    return words.map((word) => Number.parseInt(word, 16)).flatMap((n) => [n >> 8, n & 255]);
}

const lookups = new Map();
function answerQuery(query) {
    const labels = [];
    let at = 12;
    for (; query[at]; at += query[at] + 1) {
        labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    }
    const name = labels.join(".");
    const type = query.readUInt16BE(at + 1);
    const turn = lookups.get(`${type} ${name}`) ?? 0;
    lookups.set(`${type} ${name}`, turn + 1);
    note({ query: name, type: type === 1 ? "A" : "AAAA" });

    const entry = table("zone")[name];
    if (entry === "hang") return undefined;
    const code = entry === "fail" ? 2 : entry ? 0 : 3;
    const all = code ? [] : Array.isArray(entry[0]) ? (entry[turn] ?? entry.at(-1)) : entry;
    const records = all
        .map(addressBytes)
        .filter((bytes) => bytes.length === (type === 1 ? 4 : 16))
        .map((bytes) => [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, bytes.length, ...bytes]);
    const header = [query[0], query[1], 0x81, 0x80 | code, 0, 1, 0, records.length, 0, 0, 0, 0];
    return Buffer.from([...header, ...query.subarray(12, at + 5), ...records.flat()]);
}

const encoders = {
    gzip: zlib.gzipSync,
    deflate: zlib.deflateSync,
    raw: zlib.deflateRawSync,
    br: (body) =>
        zlib.brotliCompressSync(body, { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 2 } }),
};

function bodyOf(reply, request) {
    if (reply.echo) return Buffer.from(JSON.stringify(request.headers));
    if (reply.file) return fs.readFileSync(reply.file);
    if (reply.zeros) return Buffer.alloc(reply.zeros, "0");
    return reply.base64 ? Buffer.from(reply.base64, "base64") : Buffer.from(reply.text ?? "hello");
}

const plain = (address) => address?.replace("::ffff:", "");

function serve(request, response) {
    const { url, headers, socket } = request;
    note({ request: url, headers, at: plain(socket.localAddress), sni: socket.servername });
    const reply = table("routes")[url.split("?")[0]] ?? {};
    if (reply.hang) return;
    if ("raw" in reply) return socket.end(Buffer.from(reply.raw, "latin1"));

    const whole = (encoders[reply.encoding] ?? Buffer.from)(bodyOf(reply, request));
    const body = whole.subarray(0, whole.length - (reply.cut ?? 0));
    const sent = {
        "content-type": reply.type === undefined ? "text/plain" : reply.type,
        "content-encoding": reply.encoding === "raw" ? "deflate" : reply.encoding,
        "content-length": reply.chunked || reply.drip ? undefined : String(body.length),
        location: reply.location,
        ...reply.headers,
    };
    const present = Object.entries(sent).filter(([, value]) => typeof value === "string");
    response.writeHead(reply.status ?? (reply.location ? 302 : 200), Object.fromEntries(present));
    // To close with an upload unread would reset the connection, and could lose the answer.
    if (!reply.drip) return request.resume().on("end", () => response.end(body));
    const timer = setInterval(() => response.write(body), 20);
    response.on("close", () => clearInterval(timer));
}

function listen(server, port, host) {
    const front = net.createServer({ pauseOnConnect: true }, (socket) => {
        const address = plain(socket.localAddress);
        note({ connection: address, port });
        socket.on("error", () => {});
        if (address === "44.0.7.2") socket.resetAndDestroy();
        else if (address !== "44.0.7.1") server.emit("connection", socket.resume());
    });
    return once(front.listen(port, host), "listening");
}

const dns = dgram.createSocket("udp4", (query, from) => {
    const answer = answerQuery(query);
    if (answer) dns.send(answer, from.port, from.address);
});
const web = http.createServer(serve);
const tls = key && { key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
fs.writeFileSync(`${dir}/seen.jsonl`, "");
await Promise.all([
    once(dns.bind(53, "127.0.0.1"), "listening"),
    listen(web, 80, "::"),
    listen(web, 8080, "::"),
    listen(web, 81, "44.0.0.1"),
    tls && listen(https.createServer(tls, serve), 443, "::"),
]);
fs.writeFileSync(`${dir}/ready`, "");
