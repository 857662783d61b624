// What pi-roundtable-sandbox exports of its Pi protocol. These only inform: the programs enforce.
import type { PiThinkingLevel } from "../../client/session-hooks.ts";

const MIB = 1024 * 1024;

export const PI_WORKSPACE = "/workspace";
export const PI_ATTACHMENTS = "attachments";
export const PI_OUTBOX = "outbox";
export const PI_RUN_DIR = "/run/sandbox";
export const PI_BROKER_SOCKET = "broker.sock";
export const PI_FORWARDER_PORT = 8080;

export const PI_MEDIA_LIMITS = Object.freeze({
    images: 8,
    imageBytes: 20 * MIB,
    totalImageBytes: 64 * MIB,
    files: 10,
    fileBytes: 10 * MIB,
    totalFileBytes: 50 * MIB,
});

export const PI_COMPACT_LIMITS = Object.freeze({
    requestBytes: 32 * MIB,
    timeoutMs: 120_000,
    compactsPerTurn: 3,
    reportsPerTurn: 16,
});

export const PI_THINKING_LEVELS = ["low", "medium", "high", "xhigh"] as const;

export function isPiThinkingLevel(value: unknown): value is PiThinkingLevel {
    return PI_THINKING_LEVELS.some((level) => level === value);
}
