// The options of sandbox() and SandboxRuntime. They are sorted into a config, which goes to the
// programs, and hooks, which are functions and so stay in this process.
import type { ChannelKey } from "pi-roundtable";
import type { Config, ProgramOptions, Secret } from "../client/config.ts";
import { badConfig, RtsError } from "../client/error.ts";
import type { ContainerLimits, FilesConfig } from "../client/guest-tools.ts";
import { type Awaitable, type HostOptions, hookNamed } from "../client/host-calls.ts";
import type { McpProgram, Settings } from "../client/settings.ts";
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
    headers?: Readonly<Record<string, string>>;
    apiKey?: KeySource;
    apiKeyHeader?: string;
    proxy?: string;
    proxyAuth?: KeySource;
    tools: readonly (ToolSpec & { remoteName?: string })[];
}

/** A tool that has no description here is described by its server. */
type NamedTool = string | (Partial<ToolSpec> & { name: string; remoteName?: string });

type McpEntry = (Omit<McpServer, "tools"> | McpProgram<KeySource>) & {
    name: string;
    tools: readonly NamedTool[];
};

/** The options that sandbox() and precheckScriptRunner() both take. Any key of a config is one. */
export interface ContainerOptions extends Omit<Settings, "apiKey" | "proxyAuth"> {
    /** An image built from rts's; it selects Docker. Without one, bubblewrap is used. */
    image?: string;
    driver?: "bwrap" | "docker" | "podman";
    limits?: ContainerLimits;
    /** The path of a config file. It replaces every option that a file could hold. */
    config?: string;
    binDir?: string;
    onWarning?: ProgramOptions["onWarning"];
}

export interface SandboxRuntimeOptions extends Omit<ContainerOptions, "files" | "screen"> {
    /** Judges each request and reply. A function must return `true` to let the text pass. */
    screen?: Settings["screen"] | HostOptions["screen"];
    /** Also takes pi-roundtable-sandbox's forms: `true`, `false` and `maxTotalBytes`. */
    files?: boolean | (FilesConfig & { maxTotalBytes?: number });
    /** Each channel has its own workspace, so pi-roundtable-sandbox's "server" is refused. */
    workspace?: "channel";
    /** `false` sends no credential. */
    apiKey?: KeySource | false;
    /** If this is a function, it returns `user:password`. */
    proxyAuth?: KeySource;
    /** Asked about each shell command or file tool that needs approval. Only `true` lets it run. */
    approve?(request: ApprovalRequest & SandboxCredentialScope): Awaitable<boolean>;
    tools?: readonly (
        | HostTool
        | Pick<HostTool, "name" | "run">
        | (ToolSpec & { command: readonly string[] })
    )[];
    mcp?: readonly (
        | McpEntry
        | (Pick<McpServer, "name" | "apiKey" | "proxyAuth"> & Pick<McpProgram<KeySource>, "env">)
    )[];
}

export interface Hooks {
    apiKey: KeyHook | undefined;
    mcpKeys: Record<string, KeyHook>;
    tools: Record<string, ToolHook>;
    approve: ApproveHook | undefined;
    screen: HostOptions["screen"];
    /** The keys are MCP servers' names, and MODEL_PROXY for the model's proxy. */
    proxyLogins: Record<string, KeyHook>;
    proxyAuth: ProxyAuthHook;
}

/** No MCP server can have this name. */
export const MODEL_PROXY = "";

/** What `files: true` allows each channel in pi-roundtable-sandbox. */
const ORIGINAL_FILES_BYTES = 32 * 1024 * 1024;

export const FROM_HOST = { host: true } as const;

/**
 * Refuses the options by which pi-roundtable-sandbox let a test replace its parts. They were objects
 * and functions, which the programs cannot call from another process.
 */
export function refuseSeams(options: Pick<ContainerOptions, "driver">): void {
    if ("fetchImpl" in options && options.fetchImpl !== undefined)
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

/** An image without a driver selects Docker, as it did in pi-roundtable-sandbox. */
export function driverOf({
    driver,
    image,
}: Pick<Settings, "driver" | "image">): string | undefined {
    return driver ?? (image === undefined ? undefined : "docker");
}

/** Runs `check`. If it finds that the image cannot run, the error says how to do without one. */
export function explainImage<T>({ image }: Pick<ContainerOptions, "image">, check: () => T): T {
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

/** Refuses an option that the config file could hold, since it would be silently ignored. */
export function refuseBesideFile(settings: [string, unknown][], file: string): void {
    for (const [key, value] of settings)
        if (value !== undefined)
            throw badConfig(`${key}: with the option config, all but functions go in ${file}`);
}

type Entry = Readonly<Record<string, unknown>>;

/** Converts a list's objects. Anything else is left as it is, for the programs to refuse by name. */
function mapEntries(list: unknown, convert: (entry: Entry) => Entry): unknown {
    if (!Array.isArray(list)) return list;
    return list.map((entry) => (entry instanceof Object ? convert(entry) : entry));
}

/** Moves the function `entry[key]` to `hooks`, and gives the entry with `mark` in its place. */
function extract(entry: Entry, key: string, hooks: Record<string, unknown>, mark: Entry): Entry {
    const { [key]: hook, name, ...rest } = entry;
    if (typeof hook !== "function") return entry;
    hooks[String(name)] = hook.bind(entry);
    return { name, ...rest, ...mark };
}

/** Moves the functions in a server's `env` to `hooks`, as `extract` does. */
function extractVariables(server: Entry, hooks: Record<string, unknown>): Entry {
    if (!(server.env instanceof Object) || Array.isArray(server.env)) return server;
    const env = Object.entries(server.env).map(([variable, value]) => {
        if (typeof value !== "function") return [variable, value];
        hooks[`${server.name}.${variable}`] = value.bind(server);
        return [variable, FROM_HOST];
    });
    return { ...server, env: Object.fromEntries(env) };
}

function serverSettings(server: Entry, hooks: Hooks): Entry {
    const keyed = extract(server, "apiKey", hooks.mcpKeys, { apiKey: FROM_HOST });
    const proxied = extract(keyed, "proxyAuth", hooks.proxyLogins, { proxyAuth: FROM_HOST });
    return extractVariables(proxied, hooks.mcpKeys);
}

/** Turns pi-roundtable-sandbox's forms of the option into ours. */
function filesSettings(files: SandboxRuntimeOptions["files"]): FilesConfig | undefined {
    if (typeof files === "boolean") return files ? { maxBytes: ORIGINAL_FILES_BYTES } : undefined;
    if (files instanceof Object && "maxFileBytes" in files)
        throw badConfig("files.maxFileBytes: only the whole folder has a limit, which is maxBytes");
    if (files?.maxTotalBytes === undefined) return files;
    const { maxTotalBytes, ...rest } = files;
    if (rest.maxBytes !== undefined)
        throw badConfig("files: maxTotalBytes is another name for maxBytes; give only one");
    return { ...rest, maxBytes: maxTotalBytes };
}

/** Every option that is not a function goes into the config, where the programs check it. */
export function sortOptions(options: SandboxRuntimeOptions): { settings: Config; hooks: Hooks } {
    const { config: _file, binDir: _dir, onWarning: _hook, ...given } = options;
    const { apiKey, proxyAuth, approve, tools, mcp, files, workspace = "channel", ...rest } = given;
    if (workspace !== "channel")
        throw badConfig(
            'workspace: can only be "channel", since channels share no notes or files; to give ' +
                "them all the same pages to read, use docs",
        );
    if (approve !== undefined && typeof approve !== "function")
        throw badConfig("approve: must be a function; to ask nobody, use needsApproval");
    const bound = (hook: unknown) => (typeof hook === "function" ? hook.bind(options) : undefined);
    const hooks: Hooks = {
        apiKey: bound(apiKey),
        mcpKeys: {},
        tools: {},
        approve: bound(approve),
        screen: bound(rest.screen),
        proxyLogins: bound(proxyAuth) ? { [MODEL_PROXY]: bound(proxyAuth) } : {},
        // A fallback's proxy must not be sent the login of the first model's proxy.
        proxyAuth: ({ server = MODEL_PROXY, model, ...scope }) =>
            model === undefined ? hookNamed(hooks.proxyLogins, server)?.(scope) : undefined,
    };
    const settings = {
        ...rest,
        driver: driverOf(options),
        files: filesSettings(files),
        screen: hooks.screen ? FROM_HOST : rest.screen,
        apiKey: hooks.apiKey ? FROM_HOST : apiKey === false ? undefined : apiKey,
        proxyAuth: typeof proxyAuth === "function" ? FROM_HOST : proxyAuth,
        tools: mapEntries(tools, (tool) => extract(tool, "run", hooks.tools, { host: true })),
        mcp: mapEntries(mcp, (server) => serverSettings(server, hooks)),
    };
    return { settings, hooks };
}
