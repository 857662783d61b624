// JSON lines on stdout. Operators read them, so no caller passes a message, a memory or a tool's
// arguments.

import { MAX_LOG_CHARS } from "./bounds.ts";
import { cut } from "./text.ts";

export function log(level: "info" | "warn" | "error", msg: string, fields: object = {}): void {
    const bounded = (_key: string, value: unknown): unknown =>
        typeof value === "string" ? cut(value, MAX_LOG_CHARS) : value;
    console.log(JSON.stringify({ time: Date.now(), level, msg, ...fields }, bounded));
}
