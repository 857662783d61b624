// The types of the keys in a config. rts-config(5) has their meaning and their ranges, and the
// programs check their values. The types are here so that the compiler refuses a misspelt key.
import type { BotConfig } from "./bot-settings.ts";
import type { Secret } from "./config.ts";
import type { GuestTools } from "./guest-tools.ts";

export interface Quota {
    /** "principal", "channel" or "all". */
    per: string;
    /** "minute", "hour", "day" or "month". */
    window: string;
    turns?: number;
    tokens?: number;
    /** In the currency of `prices`. */
    cost?: number;
    /** Guests such as "discord:42", or prefixes such as "irc:*". */
    only?: readonly string[];
    except?: readonly string[];
}

/** An MCP server that runs in a sandbox. `Key` is the type of a secret in its `env`. */
export interface McpProgram<Key = Secret> {
    command: readonly string[] | string;
    /** The arguments, if `command` is only the program. */
    args?: readonly string[];
    mounts?: readonly string[];
    env?: Readonly<Record<string, string | Key>>;
    egress?: object;
    image?: string;
    limits?: object;
}

/** What a million tokens cost. */
export interface Price {
    input: number;
    cachedInput?: number;
    cacheWrite?: number;
    output: number;
}

/** The keys at the top of a config that sealed turns and Pi mode both use. */
export interface SharedSettings {
    uid?: number;
    gid?: number;
    runRoot?: string;
    workspaceRoot?: string;
    stateFile?: string;
    /** A database that several machines share, in place of `workspaceRoot` and `stateFile`. */
    store?: { postgres?: Exclude<Secret, { host: true }>; leaseMs?: number } | undefined;
    caFile?: string | undefined;
    allowHttp?: boolean;
    proxy?: string | undefined;
    proxyAuth?: Secret | undefined;
    quotas?: readonly Quota[] | undefined;
    prices?: Readonly<Record<string, Price>> | undefined;
    screen?: { command: readonly string[] } | { host: true } | undefined;
    transcripts?: { keepDays?: number | undefined } | undefined;
    quotaTimeZone?: string | undefined;
    maxConcurrentTurns?: number | undefined;
    maxWaitingPerChannel?: number | undefined;
    maxWaitingPerGuest?: number | undefined;
    auditLog?: string | undefined;
}

/** The keys of one model, at the top of a config or in a fallback. */
interface ModelSettings
    extends Pick<SharedSettings, "caFile" | "allowHttp" | "proxy" | "proxyAuth"> {
    model?: string;
    modelUrl?: string;
    /** "openai-chat", "anthropic" or "openai-responses". */
    modelApi?: string | undefined;
    apiKey?: Secret | undefined;
    apiKeyHeader?: string | undefined;
    tokenLimitField?: string | undefined;
    modelParams?: object | undefined;
    vision?: boolean | undefined;
    streaming?: boolean | undefined;
}

/** The keys that may differ between channels. */
interface ChannelSettings
    extends ModelSettings,
        Pick<SharedSettings, "quotas" | "screen">,
        Pick<GuestTools, "docs" | "files" | "shell"> {
    fallbacks?: readonly (ModelSettings & { model: string; modelUrl: string })[] | undefined;
    prompt?: string;
    promptFile?: string | undefined;
    history?: { maxExchanges?: number | undefined } | undefined;
    timeZone?: string;
    tools?: readonly object[] | undefined;
    mcp?: readonly object[] | undefined;
    turnTimeoutMs?: number;
    callTimeoutMs?: number | undefined;
    maxCalls?: number;
    maxOutputTokens?: number;
    maxContextBytes?: number | undefined;
    maxNotesPerSpeaker?: number | undefined;
    limits?: object;
}

/** Each value replaces the key at the top of the config, and `false` removes that key. */
type ChannelOverride = { [Key in keyof ChannelSettings]?: ChannelSettings[Key] | false };

/** The settings of rts-serve. */
export interface ServeSettings {
    socket?: string | undefined;
    /** `HOST:PORT` for HTTP, which needs a `token`. */
    listen?: string | undefined;
    token?: Secret | undefined;
    tls?: { certFile: string; keyFile: string } | undefined;
    allowHttp?: boolean | undefined;
    spareSandboxes?: number | undefined;
    maxTurnsPerRunner?: number | undefined;
    maxWaiting?: number | undefined;
}

/** Every key at the top of a config. */
export interface Settings extends SharedSettings, ChannelSettings, GuestTools {
    version?: number | undefined;
    /** By channel, or by a prefix that ends in `*`. */
    channels?: Readonly<Record<string, ChannelOverride>> | undefined;
    initialChannels?: readonly string[] | undefined;
    driver?: string;
    image?: string;
    workerRoot?: string | undefined;
    entrypoint?: readonly string[];
    precheck?: object | undefined;
    pi?: object | undefined;
    bot?: BotConfig | undefined;
    serve?: ServeSettings | undefined;
}
