// A CONNECT proxy that reaches only loopback: node proxy.mjs DIR
// It writes its URL to DIR/proxy-url, and each tunnel's request to DIR/proxy.jsonl.
import fs from "node:fs";
import http from "node:http";
import net from "node:net";

const dir = process.argv[2];
const server = http.createServer().on("connect", ({ url, headers }, client) => {
    fs.appendFileSync(`${dir}/proxy.jsonl`, `${JSON.stringify({ url, headers })}\n`);
    const upstream = net.connect(Number(url.split(":").pop()), "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client
        .on("error", () => {})
        .pipe(upstream.on("error", () => {}))
        .pipe(client);
});
server.listen(0, "127.0.0.1", () => {
    fs.writeFileSync(`${dir}/proxy-url`, `http://127.0.0.1:${server.address().port}`);
});
