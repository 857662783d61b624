// The options of sandbox() and SandboxRuntime, sorted into a config and the hooks that stay here.
import type { ChannelKey } from "pi-roundtable";
import type { Config, ProgramOptions, Secret } from "../client/config.ts";
import { badConfig, RtsError } from "../client/error.ts";
import type { ContainerLimits, GuestTools } from "../client/guest-tools.ts";
import { type Awaitable, hookNamed } from "../client/host-calls.ts";
import type { ApprovalRequest } from "../client/tool.ts";
import type {
    ApproveHook,
    KeyHook,
    ProxyAuthHook,
    Speaker,
    ToolHook,
    ToolResult,
} from "../client/turn.ts";

export type { ContainerLimits };

export interface SandboxCredentialScope {
    channel: ChannelKey;
    speaker: Speaker;
}

export interface HostToolContext extends SandboxCredentialScope {
    /** Aborts when the call or the turn ends, for any reason. */
    signal: AbortSignal;
}

export interface ToolSpec {
    name: string;
    description: string;
    parameters: object;
    maxResultBytes?: number;
}

export interface HostTool extends ToolSpec {
    /** `input` comes from a stranger, and nothing has checked it against `parameters`. */
    run(input: Record<string, unknown>, context: HostToolContext): Awaitable<ToolResult>;
}

export type KeySource = ((scope: SandboxCredentialScope) => Awaitable<string | undefined>) | Secret;

export interface McpServer {
    name: string;
    url: string;
    apiKey?: KeySource;
    proxy?: string;
    proxyAuth?: KeySource;
    tools: readonly (ToolSpec & { remoteName?: string })[];
}

/** What sandbox() and precheckScriptRunner() both take. */
export interface ContainerOptions {
    /** An image built from rts's; it selects Docker. Without one, bubblewrap is used. */
    image?: string;
    driver?: "bwrap" | "docker" | "podman";
    entrypoint?: readonly string[];
    limits?: ContainerLimits;
    runRoot?: string;
    uid?: number;
    gid?: number;
    /** A config file, in place of every option that it could hold. */
    config?: string;
    binDir?: string;
    onWarning?: ProgramOptions["onWarning"];
    /** Any other key of rts-config(5). */
    [key: string]: unknown;
}

export interface SandboxRuntimeOptions extends ContainerOptions, GuestTools {
    model?: string;
    modelUrl?: string;
    /** `false` sends no credential. */
    apiKey?: KeySource | false;
    /** A function gives `user:password`. */
    proxyAuth?: KeySource;
    /** Asked about each shell command or file tool that needs approval. Only `true` lets it run. */
    approve?(request: ApprovalRequest & SandboxCredentialScope): Awaitable<boolean>;
    prompt?: string;
    timeZone?: string;
    allowHttp?: boolean;
    workspaceRoot?: string;
    turnTimeoutMs?: number;
    maxCalls?: number;
    maxOutputTokens?: number;
    tools?: readonly (
        | HostTool
        | Pick<HostTool, "name" | "run">
        | (ToolSpec & { command: readonly string[] })
    )[];
    mcp?: readonly (McpServer | Pick<McpServer, "name" | "apiKey" | "proxyAuth">)[];
}

export interface Hooks {
    apiKey: KeyHook | undefined;
    mcpKeys: Record<string, KeyHook>;
    tools: Record<string, ToolHook>;
    approve: ApproveHook | undefined;
    /** By the MCP server's name, or MODEL_PROXY. */
    proxyLogins: Record<string, KeyHook>;
    proxyAuth: ProxyAuthHook;
}

/** No server has this name. */
export const MODEL_PROXY = "";

export const FROM_HOST = { host: true } as const;

/** The original's test seams were objects and functions, which no other process can call. */
export function refuseSeams(options: ContainerOptions): void {
    if (options.fetchImpl !== undefined)
        throw badConfig(
            "fetchImpl: rts-broker makes the calls, in another process; point the URL at a " +
                "server of your own on loopback, such as rts-standin",
        );
    if (options.driver !== undefined && typeof options.driver !== "string")
        throw badConfig(
            'driver: sandboxes are made in another process; name "bwrap", "docker" or "podman", ' +
                "and bring a worker of your own with image, workerRoot or entrypoint",
        );
}

/** With the original, an image meant Docker. */
export function driverOf({ driver, image }: ContainerOptions): string | undefined {
    return driver ?? (image === undefined ? undefined : "docker");
}

/** Adds the way out that needs no image to whatever `check` finds wrong with a container. */
export function explainImage<T>({ image }: ContainerOptions, check: () => T): T {
    try {
        return check();
    } catch (error) {
        if (
            image !== undefined &&
            error instanceof RtsError &&
            error.code === "sandbox_unavailable"
        )
            error.message +=
                ". If it is an image of pi-roundtable-sandbox, rebuild it from rts's; " +
                "or drop the option image, and Docker is not needed at all";
        throw error;
    }
}

/** Beside a file, an option that the file could hold would be silently ignored. */
export function refuseBesideFile(settings: [string, unknown][], file: string): void {
    for (const [key, value] of settings)
        if (value !== undefined)
            throw badConfig(`${key}: with the option config, all but functions go in ${file}`);
}

/** Anything but a list of objects goes to the config as it is, to be refused there by name. */
function mapEntries(list: unknown, convert: (entry: Config) => Config): unknown {
    if (!Array.isArray(list)) return list;
    return list.map((entry) => (entry instanceof Object ? convert(entry) : entry));
}

/** Moves the function `entry[key]` to `hooks`, and gives the entry with `mark` in its place. */
function extract(entry: Config, key: string, hooks: Record<string, unknown>, mark: Config): Config {
    const { [key]: hook, name, ...rest } = entry;
    if (typeof hook !== "function") return entry;
    hooks[String(name)] = hook.bind(entry);
    return { name, ...rest, ...mark };
}

function serverSettings(server: Config, hooks: Hooks): Config {
    const keyed = extract(server, "apiKey", hooks.mcpKeys, { apiKey: FROM_HOST });
    return extract(keyed, "proxyAuth", hooks.proxyLogins, { proxyAuth: FROM_HOST });
}

/** A key that this package does not know is the config's, where the programs check it. */
export function sortOptions(options: SandboxRuntimeOptions): { settings: Config; hooks: Hooks } {
    const { config: _file, binDir: _dir, onWarning: _hook, ...given } = options;
    const { apiKey, proxyAuth, approve, tools, mcp, ...rest } = given;
    if (approve !== undefined && typeof approve !== "function")
        throw badConfig("approve: must be a function; to ask nobody, use needsApproval");
    const bound = (hook: unknown) => (typeof hook === "function" ? hook.bind(options) : undefined);
    const hooks: Hooks = {
        apiKey: bound(apiKey),
        mcpKeys: {},
        tools: {},
        approve: bound(approve),
        proxyLogins: bound(proxyAuth) ? { [MODEL_PROXY]: bound(proxyAuth) } : {},
        proxyAuth: ({ server = MODEL_PROXY, ...scope }) =>
            hookNamed(hooks.proxyLogins, server)?.(scope),
    };
    const settings = {
        ...rest,
        driver: driverOf(options),
        apiKey: hooks.apiKey ? FROM_HOST : apiKey === false ? undefined : apiKey,
        proxyAuth: typeof proxyAuth === "function" ? FROM_HOST : proxyAuth,
        tools: mapEntries(tools, (tool) => extract(tool, "run", hooks.tools, { host: true })),
        mcp: mapEntries(mcp, (server) => serverSettings(server, hooks)),
    };
    return { settings, hooks };
}
