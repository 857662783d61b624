// A proxy that adds credentials which a command never sees; see rts-egress(1), which holds the
// rules. Strings and functions stay in this process, and are asked for request by request.
import type { Line } from "./command.ts";
import { type Config, type ProgramOptions, type Secret, warn } from "./config.ts";
import { badConfig, messageOf, RtsError } from "./error.ts";
import { flag, flags, refuseUnknown } from "./flags.ts";
import type { EgressConfig, EgressRule } from "./guest-tools.ts";
import { type Awaitable, answerWithKey, HostCalls, hookNamed } from "./host-calls.ts";
import { run } from "./run.ts";
import { programOptions } from "./tool.ts";

/** Where rts-exec shows a proxy's socket to its command. */
const SANDBOX_PROXY = "http://127.0.0.1:3128";

/** Under a wildcard, the client chose `host`. Without a value the request fails. */
export type HeaderHook = (request: {
    host: string;
    signal: AbortSignal;
}) => Awaitable<string | undefined>;
export type BrokerHeaders = Readonly<
    Record<string, string | HeaderHook | (Secret & { prefix?: string })>
>;

export interface BrokerRule extends Omit<EgressRule, "headers" | "channels"> {
    headers?: BrokerHeaders;
}

export interface ListenOptions {
    /** An IP address; by default 127.0.0.1. */
    host?: string | undefined;
    /** By default a free one. */
    port?: number | undefined;
    /** The ranges whose peers are served. Any address but loopback needs them. */
    clients?: string | readonly string[] | undefined;
    /** A Unix socket in place of an address: unlike a port, it is closed to other accounts. */
    socket?: string | undefined;
    /** Hosts that are reached with no header added, beside those of the rules. */
    allow?: readonly string[] | undefined;
}

export interface CredentialBrokerOptions
    extends ProgramOptions,
        ListenOptions,
        Omit<EgressConfig, "rules" | "allow"> {
    /** Each host's headers; or a list, whose rules can also narrow what they admit. */
    rules?: Readonly<Record<string, BrokerHeaders>> | readonly BrokerRule[] | undefined;
    caFile?: string | undefined;
    auditLog?: string | undefined;
    /** The time for a lookup, or for a header's function. */
    callTimeoutMs?: number | undefined;
}

export interface EgressListener {
    /** `http://ADDRESS:PORT`, or `unix:PATH`. */
    url: string;
    /** The proxy variables. They cannot name a socket, so for one this is empty. */
    env: Record<string, string>;
    /** Stands for `https://host` with its headers. For a socket, as a sandbox sees it. */
    baseUrl(host: string): string;
    /** Stops listening, ends open connections, and waits until the processes are gone. */
    close(): Promise<void>;
}

export interface CredentialBroker extends EgressListener {
    readonly allow: readonly string[];
    /** One more listener, for the rules' hosts and its own `allow`. It closes with the broker. */
    listen(options?: ListenOptions): Promise<EgressListener>;
}

const LISTEN = ["host", "port", "clients", "socket", "allow"];
const EGRESS = ["rules", "allowPrivate", "maxConnections", "idleTimeoutMs"];
const OTHERS = ["caFile", "auditLog", "callTimeoutMs", "binDir", "user", "onWarning"];

/** Not a Map or a Headers, whose entries `Object.entries` would silently miss. */
const isRecord = (value: unknown) => Object.prototype.toString.call(value) === "[object Object]";

function ruleList({ rules = [] }: CredentialBrokerOptions): readonly BrokerRule[] {
    if (Array.isArray(rules)) return rules;
    if (!isRecord(rules)) throw badConfig("rules: must be {host: {header: value}}, or a list");
    return Object.entries(rules).map(([host, headers]) => ({ host, headers }));
}

/** A header that is `undefined`, as an unset variable is, must not just drop out of its rule. */
function markHeaders(given: BrokerRule): EgressRule {
    const { headers, ...rule } = given;
    if (!("headers" in given)) return rule;
    if (!headers || !isRecord(headers))
        throw badConfig(`rules: ${rule.host} needs {header: value}`);
    const marked = Object.entries(headers).map(([name, value]) => {
        if (!value) throw badConfig(`rules: ${rule.host} has no value for ${name}`);
        const isOurs = typeof value === "string" || typeof value === "function";
        return [name, isOurs ? { host: true } : value];
    });
    return { ...rule, headers: Object.fromEntries(marked) };
}

function configOf(options: CredentialBrokerOptions, allow: ListenOptions["allow"]): Config {
    const { caFile, auditLog, callTimeoutMs, allowPrivate, maxConnections, idleTimeoutMs } =
        options;
    const rules = ruleList(options).map(markHeaders);
    const egress = { rules, allow, allowPrivate, maxConnections, idleTimeoutMs };
    return { caFile, auditLog, callTimeoutMs, egress };
}

function listenFlags({ host, port, clients = [], socket }: ListenOptions): string[] {
    const address = host?.includes(":") ? `[${host}]` : (host ?? "127.0.0.1");
    const isChosen = host !== undefined || port !== undefined;
    return [
        ...flag("--socket", socket),
        ...flag("--listen", isChosen && (port ? `${address}:${port}` : address)),
        ...flags("--clients", [clients].flat()),
    ];
}

function headerCalls(options: CredentialBrokerOptions): HostCalls {
    const rules = ruleList(options);
    const read = ({ rule, header, host }: Line, signal: AbortSignal) => {
        const value = hookNamed(rules[Number(rule)]?.headers, header);
        return typeof value === "function" ? value({ host: String(host), signal }) : value;
    };
    return new HostCalls(
        { egressSecret: (call, signal) => answerWithKey(() => read(call, signal)) },
        options,
    );
}

function listenerOf(ready: Line, close: () => Promise<void>): EgressListener {
    const { url, env } = ready as Pick<EgressListener, "url" | "env">;
    const origin = "socket" in ready ? SANDBOX_PROXY : url;
    function baseUrl(host: string): string {
        if (/^[\w.:[\]-]+$/.test(host)) return `${origin}/__broker/${host}`;
        throw badConfig(`baseUrl: ${JSON.stringify(host)} is not a host's name`);
    }
    return { url, env, baseUrl, close };
}

/** Each listener is one rts-egress. `open` holds how to close each, for as long as it runs. */
function serve(
    options: CredentialBrokerOptions,
    where: ListenOptions,
    open: Set<() => Promise<void>>,
): Promise<EgressListener> {
    return new Promise((resolve, reject) => {
        const stop = new AbortController();
        let isReady = false;
        const close = async () => {
            stop.abort();
            await ended;
        };
        const command = {
            program: "rts-egress",
            args: ["--host", ...listenFlags(where)],
            onReady(ready: Line) {
                isReady = true;
                resolve(listenerOf(ready, close));
            },
            onStderr: (text: string) => isReady && warn(options, text.trim()),
        };
        const rts = { ...programOptions(options), config: configOf(options, where.allow) };
        const ended = run(command, { ...rts, signal: stop.signal }, headerCalls(options))
            .catch((error) => (isReady ? warn(options, messageOf(error)) : reject(error)))
            .then(() => {
                open.delete(close);
                if (isReady && !stop.signal.aborted) warn(options, "rts-egress has stopped");
            });
        open.add(close);
    });
}

/** Resolves once it is listening. Like a server, it keeps this process alive until it is closed. */
export async function createCredentialBroker(
    options: CredentialBrokerOptions = {},
): Promise<CredentialBroker> {
    refuseUnknown("createCredentialBroker", options, [...EGRESS, ...LISTEN, ...OTHERS]);
    const open = new Set<() => Promise<void>>();
    let isClosed = false;
    return {
        ...(await serve(options, options, open)),
        allow: options.allow ?? [],
        async listen(where = {}) {
            refuseUnknown("listen", where, LISTEN);
            if (isClosed) throw new RtsError({ code: "usage", message: "the broker is closed" });
            return serve(options, where, open);
        },
        async close() {
            isClosed = true;
            await Promise.all([...open].map((close) => close()));
        },
    };
}
