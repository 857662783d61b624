// The way out of the sandbox: HTTP on the broker's Unix socket.

import { once } from "node:events";
import net from "node:net";
import type { Static, TSchema } from "typebox";
import { MAX_ANSWER_BYTES, MAX_LOG_CHARS, MAX_PARALLEL_CALLS } from "./bounds.ts";
import { BROKER_PORT, BROKER_SOCKET, BROKER_URL } from "./places.ts";
import { checked } from "./protocol.ts";
import { cut } from "./text.ts";

class Refusal extends Error {
    constructor(
        readonly status: number,
        reason: string,
    ) {
        super(`The broker answered ${status}: ${cut(reason.trim(), MAX_LOG_CHARS)}`);
    }
}

export function isRefusal(error: unknown, status: number): boolean {
    return error instanceof Refusal && error.status === status;
}

/** fetch, on the socket. The host keeps the turn's deadline, so Bun's own is off. */
export function brokerFetch(url: string | URL, init?: RequestInit): Promise<Response> {
    const options = { ...init, unix: BROKER_SOCKET, keepalive: false, timeout: false };
    return fetch(url, options);
}

/** A GET, or a POST of `body` as JSON. Gives the answer's text, or throws unless it is 2xx. */
export async function send(path: string, body?: object, signal?: AbortSignal): Promise<string> {
    const post = body && {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(body),
    };
    const response = await brokerFetch(BROKER_URL + path, { ...post, signal });
    const text = await boundedText(response);
    if (!response.ok) throw new Refusal(response.status, text);
    return text;
}

/** The same, for an answer that is JSON and fits `schema`. */
export async function ask<S extends TSchema>(
    schema: S,
    path: string,
    body?: object,
    signal?: AbortSignal,
): Promise<Static<S>> {
    return checked(schema, JSON.parse(await send(path, body, signal)), `The answer to ${path}`);
}

async function boundedText(response: Response): Promise<string> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
        size += chunk.length;
        if (size > MAX_ANSWER_BYTES) throw new Error("The broker's answer is too large.");
        chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
}

let freeSlots = MAX_PARALLEL_CALLS;
const waiting: (() => void)[] = [];

/** Runs a tool's call once the broker has room: a model may ask for any number at once. */
export async function inSlot<T>(call: () => Promise<T>): Promise<T> {
    if (freeSlots > 0) freeSlots--;
    else await new Promise<void>((resume) => waiting.push(resume));
    try {
        return await call();
    } finally {
        const next = waiting.shift();
        if (next) next();
        else freeSlots++;
    }
}

/** Serves BROKER_URL, passing bytes both ways unread. */
export async function startForwarder(): Promise<void> {
    const server = net.createServer({ noDelay: true }, (client) => {
        const broker = net.connect(BROKER_SOCKET);
        client.pipe(broker).pipe(client);
        // Ending, not destroying: a refusal that came before the request's end must still arrive.
        broker.on("error", () => client.end().resume());
        client.on("error", () => broker.destroy());
        client.on("close", () => broker.destroy());
    });
    await once(server.listen(BROKER_PORT, "127.0.0.1"), "listening");
}
