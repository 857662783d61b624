// One sealed precheck script; see rts-precheck(1).
import {
    type Awaitable,
    answerWithKey,
    HostCalls,
    type HostOptions,
    mcpKeyHook,
} from "./host-calls.ts";
import { type RunOptions, run } from "./run.ts";

/** Without `url` it narrows the config's server of that name. With one it stands alone. */
export interface PrecheckServer {
    name: string;
    tools: readonly string[];
    url?: string | undefined;
    /** Answered by the option `mcpKeys`. */
    token?: { host: true } | undefined;
}

export interface PrecheckRequest {
    script: string;
    schedule?: { id: string | number; title: string };
    firedAt?: Date | string;
    timeZone?: string | undefined;
    /** By default, all that the config grants. */
    servers?: readonly PrecheckServer[];
    timeoutMs?: number | undefined;
}

/** A script that fails wakes the agent, with `failure` set and the reason in `context`. */
export type PrecheckVerdict =
    | { ok: true; wake: false; note?: string }
    | { ok: true; wake: true; context: string; failure?: { code: string; message: string } };

export interface PrecheckOptions extends RunOptions, HostOptions {
    /** By the server's name. Asked before each call; without a token the call fails. */
    mcpKeys?: Readonly<Record<string, () => Awaitable<string | undefined>>> | undefined;
    /** Gives `user:password` for the proxy of that server. */
    proxyAuth?: ((scope: { server: string }) => Awaitable<string | undefined>) | undefined;
}

function ask<T>(args: string[], request: object, options: PrecheckOptions): Promise<T> {
    const host = new HostCalls(
        {
            mcpKey: (call) => answerWithKey(() => mcpKeyHook(options.mcpKeys, call)?.()),
            proxyAuth: (call) =>
                answerWithKey(() => options.proxyAuth?.({ server: String(call.server) })),
        },
        options,
    );
    return run({ program: "rts-precheck", args: ["--host", ...args], request }, options, host);
}

/** Rejects with an RtsError if the script could not be run at all. */
export function runPrecheck(
    request: PrecheckRequest,
    options: PrecheckOptions = {},
): Promise<PrecheckVerdict> {
    return ask([], request, options);
}

/** How to write a script and what it may call, for a model to read. */
export async function describePrecheck(
    request: Omit<PrecheckRequest, "script"> = {},
    options: RunOptions = {},
): Promise<string> {
    return (await ask<{ text: string }>(["--describe"], request, options)).text;
}
