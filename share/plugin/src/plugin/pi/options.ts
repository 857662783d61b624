// The options of PiSandboxRuntime. They are sorted into a config, which goes to the programs, and
// hooks, which are functions and so stay in this process.
import type { ChannelKey, Logger } from "pi-roundtable";
import type { Config, Secret } from "../../client/config.ts";
import { badConfig } from "../../client/error.ts";
import type { Awaitable } from "../../client/host-calls.ts";
import type {
    McpKeyHook,
    PiCompaction,
    PiCompactRequest,
    PiThinkingLevel,
    PiToolResponse,
    SessionHooks,
    SessionToolContext,
    SessionToolHook,
} from "../../client/session-hooks.ts";
import type { McpProgram, SharedSettings } from "../../client/settings.ts";
import type { KeyHook } from "../../client/turn.ts";
import { type ContainerOptions, driverOf, FROM_HOST, type KeySource } from "../options.ts";

export interface PiProfile {
    model: string;
    mcp?: readonly string[];
}

export interface PiHostContext extends SessionToolContext {
    channel: ChannelKey;
}

export interface PiMcpServer {
    name: string;
    url: string;
    headers?: Readonly<Record<string, string>>;
    tools: readonly string[];
    /** The token of this server alone. It replaces `mcp.token`. */
    token?: McpKeyHook | Secret;
}

/** A server that runs in a sandbox. `mcp.token` is not for it. */
type PiMcpProgram = Pick<PiMcpServer, "name" | "tools"> &
    McpProgram<Exclude<Secret, { host: true }>>;

export interface PiCompactor {
    engine: string;
    compact(
        request: PiCompactRequest,
        context: { channel: ChannelKey; signal: AbortSignal },
    ): Awaitable<PiCompaction | undefined>;
    timeoutMs?: number;
    maxRequestBytes?: number;
}

type SharedOptions = "image" | "driver" | "entrypoint" | "binDir";

export interface PiSandboxRuntimeOptions
    extends SharedSettings,
        Pick<ContainerOptions, SharedOptions> {
    partyDir?: string;
    profiles: Readonly<Record<string, PiProfile>>;
    oauthToken?: KeySource;
    apiKey?: KeySource;
    memory?: {
        promptBlock(channel: ChannelKey, id: string, name: string): Awaitable<string>;
        visibility?: "private" | "shared";
    };
    effort?:
        | PiThinkingLevel
        | {
              judge(
                  text: string,
                  previous: { level: PiThinkingLevel | undefined },
              ): Awaitable<PiThinkingLevel>;
          };
    tools?: {
        names: readonly string[];
        /** `input` comes from a stranger, and nothing has checked it. */
        call(
            name: string,
            input: Record<string, unknown>,
            context: PiHostContext,
        ): Awaitable<PiToolResponse>;
        /** Describes tools by name. Such a tool needs no entry in the worker's content. */
        specs?: Readonly<Record<string, { description: string; parameters?: object }>>;
    };
    mcp?: { servers: readonly (PiMcpServer | PiMcpProgram)[]; token?: McpKeyHook | Secret };
    compaction?: PiCompactor;
    logger?: Logger;
    limits?: { memoryMb?: number; cpus?: number; pids?: number; require?: "cgroup" | "none" };
    /** A directory with the worker's `content.ts`. */
    content?: string;
    upstream?: string;
    allowHttpMcp?: boolean;
    timeZone?: string;
    containerPrefix?: string;
    labelChannel?: string;
    labelProfile?: string;
    startTimeoutMs?: number;
    turnTimeoutMs?: number;
    maxCalls?: number;
    maxOutputTokens?: number;
    betas?: readonly string[] | undefined;
    idleStopMs?: number | undefined;
    silenceTimeoutMs?: number | undefined;
    maxDiskBytes?: number | undefined;
    maxDiskFiles?: number | undefined;
    workerDir?: string | undefined;
    /** Ignored. pi-roundtable-sandbox took it too, and let `image` override it. */
    workerImage?: string | undefined;
}

/** These options go at the top of the config. All others go into its object `pi`. */
const TOP_LEVEL = new Set([
    ...["uid", "gid", "runRoot", "workspaceRoot", "stateFile", "store", "caFile", "allowHttp"],
    ...["proxy", "proxyAuth", "quotas", "quotaTimeZone", "prices", "screen", "transcripts"],
    ...["maxConcurrentTurns", "maxWaitingPerChannel", "maxWaitingPerGuest", "auditLog"],
]);

const isFunction = (value: unknown) => typeof value === "function";
const sourceOf = (key: unknown) => (isFunction(key) ? FROM_HOST : key);

/** Refuses the mistakes that the programs cannot see, or could not explain in terms of options. */
export function checkOptions(options: PiSandboxRuntimeOptions): void {
    const { profiles, tools, mcp, memory, compaction } = options;
    if ("fetchImpl" in options && options.fetchImpl !== undefined)
        throw badConfig(
            "fetchImpl: rts-pi-broker makes the calls, in another process; point upstream at a " +
                "server of your own on loopback",
        );
    if (options.driver !== undefined && typeof options.driver !== "string")
        throw badConfig(
            'driver: sandboxes are made in another process; name "bwrap", "docker" or "podman", ' +
                "and bring a worker of your own with image, workerDir or entrypoint",
        );
    if ("config" in options && options.config !== undefined)
        throw badConfig("config: to use a config file, use Session from rts-plugin/client");
    if (Object.keys(profiles ?? {}).length === 0)
        throw badConfig('profiles: needs one, such as { default: { model: "…" } }');
    if (tools && !(Array.isArray(tools.names) && isFunction(tools.call)))
        throw badConfig("tools: must be { names, call }");
    if (mcp && !Array.isArray(mcp.servers)) throw badConfig("mcp: must be { servers, token }");
    if (memory && !isFunction(memory.promptBlock))
        throw badConfig("memory.promptBlock: must be a function");
    if (compaction && !isFunction(compaction.compact))
        throw badConfig("compaction.compact: must be a function");
}

/** Each hook is called as a method of the object that holds it, which may be a class's instance. */
export function hooksOf(options: PiSandboxRuntimeOptions): SessionHooks {
    const { tools, mcp, memory, effort, compaction } = options;
    const bound = (key: unknown, owner: unknown) =>
        isFunction(key) ? (key.bind(owner) as KeyHook & McpKeyHook) : undefined;
    const toolHooks = tools?.names.map((name): [string, SessionToolHook] => [
        name,
        (input, context) => tools.call(name, input, context as PiHostContext),
    ]);
    const mcpKeys = mcp?.servers.flatMap((server): [string, McpKeyHook][] => {
        if ("command" in server) return [];
        const hook = server.token ? bound(server.token, server) : bound(mcp.token, mcp);
        return hook ? [[server.name, hook]] : [];
    });
    const judge = typeof effort === "object" && isFunction(effort.judge) ? effort : undefined;
    return {
        apiKey: bound(options.apiKey, options),
        oauthToken: bound(options.oauthToken, options),
        tools: Object.fromEntries(toolHooks ?? []),
        mcpKeys: Object.fromEntries(mcpKeys ?? []),
        effort: judge && ((text, { level }) => judge.judge(text, { level })),
        memory:
            memory &&
            (({ channel, speaker }) =>
                memory.promptBlock(channel as ChannelKey, speaker.id, speaker.name)),
        compact:
            compaction &&
            ((request, { channel, signal }) =>
                compaction.compact(request, { channel: channel as ChannelKey, signal })),
    };
}

/** Every option that is not a function goes into the config, where the programs check it. */
export function configOf(options: PiSandboxRuntimeOptions, hooks: SessionHooks): Config {
    const { binDir: _dir, logger: _log, workerImage: _image, driver: _driver, ...given } = options;
    const { tools, mcp, memory, compaction, effort, apiKey, oauthToken, ...rest } = given;
    const plain = Object.entries(rest);
    const pi = {
        ...Object.fromEntries(plain.filter(([key]) => !TOP_LEVEL.has(key))),
        apiKey: sourceOf(apiKey),
        oauthToken: sourceOf(oauthToken),
        effort: hooks.effort ? FROM_HOST : effort,
        tools: tools?.names.map((name) => ({ ...tools.specs?.[name], name, ...FROM_HOST })),
        mcp: mcp?.servers.map((server) =>
            "command" in server
                ? server
                : { ...server, token: sourceOf(server.token ?? mcp.token) },
        ),
        memory: memory && { visibility: memory.visibility, ...FROM_HOST },
        compaction: compaction && {
            engine: compaction.engine,
            timeoutMs: compaction.timeoutMs,
            maxRequestBytes: compaction.maxRequestBytes,
            ...FROM_HOST,
        },
    };
    const top = Object.fromEntries(plain.filter(([key]) => TOP_LEVEL.has(key)));
    return { version: 1, ...top, driver: driverOf(options), pi };
}
