// Holds the programs, the config and the hooks that turns run with, after checking that they fit.
import { resolve } from "node:path";
import { type CheckedConfig, checkInstallation } from "../client/check.ts";
import { type Config, type RtsOptions, type Secret, warn } from "../client/config.ts";
import { badConfig } from "../client/error.ts";
import type { KeyHook } from "../client/turn.ts";
import { saveConfig } from "./config-file.ts";
import {
    explainImage,
    type Hooks,
    MODEL_PROXY,
    refuseBesideFile,
    refuseSeams,
    type SandboxRuntimeOptions,
    sortOptions,
} from "./options.ts";

/** What a pi-roundtable host supplies where the operator has said nothing. */
export interface HostDefaults {
    login: KeyHook;
    timeZone: string;
}

const isFromHost = (secret: Secret | string | undefined) =>
    typeof secret === "object" && "host" in secret;

/** Returns the settings that were given as values, leaving out those that only stand for a hook. */
function ownSettings(settings: Config, hooks: Hooks): [string, unknown][] {
    const count = (list: unknown) => (Array.isArray(list) ? list.length : -1);
    const keys = Object.keys({ ...hooks.mcpKeys, ...hooks.proxyLogins });
    const servers = [...new Set(keys.map((key) => key.split(".")[0]))];
    const onlyHooks: Record<string, boolean> = {
        apiKey: hooks.apiKey !== undefined,
        screen: hooks.screen !== undefined,
        proxyAuth: MODEL_PROXY in hooks.proxyLogins,
        tools: count(settings.tools) === Object.keys(hooks.tools).length,
        mcp: count(settings.mcp) === servers.filter((name) => name !== MODEL_PROXY).length,
    };
    return Object.entries(settings).filter(([key]) => onlyHooks[key] !== true);
}

function matchNames(what: string, asked: string[], offered: string[]): void {
    for (const name of asked)
        if (!offered.includes(name))
            throw badConfig(`${what}${name}: is "host":true in the config, but has no function`);
    for (const name of offered)
        if (!asked.includes(name))
            throw badConfig(`${what}${name}: has a function, but is not "host":true in the config`);
}

/** Each hook must be in the config. If a key's hook were never called, another key would pay. */
function matchHooks({ apiKey, tools, mcp }: CheckedConfig, hooks: Hooks): void {
    const names = (entries: { name: string }[]) => entries.map(({ name }) => name);
    const keys = mcp.flatMap(({ name, apiKey, token, env = {} }) => [
        ...(isFromHost(apiKey ?? token) ? [name] : []),
        ...Object.keys(env)
            .filter((variable) => isFromHost(env[variable]))
            .map((variable) => `${name}.${variable}`),
    ]);
    matchNames("", isFromHost(apiKey) ? ["apiKey"] : [], hooks.apiKey ? ["apiKey"] : []);
    matchNames("tool ", names(tools.filter(({ host }) => host)), Object.keys(hooks.tools));
    matchNames("the key of MCP server ", keys, Object.keys(hooks.mcpKeys));
}

function matchProxyHooks({ proxyAuth, mcp }: CheckedConfig, hooks: Hooks): void {
    const label = (name: string) => (name === MODEL_PROXY ? "the model" : `MCP server ${name}`);
    const asked = [{ name: MODEL_PROXY, proxyAuth }, ...mcp]
        .filter((entry) => isFromHost(entry.proxyAuth))
        .map(({ name }) => label(name));
    matchNames("the proxyAuth of ", asked, Object.keys(hooks.proxyLogins).map(label));
}

/** A screen that is never asked would let everything pass. A channel may have a screen of its own. */
function matchScreen({ screen, channels = {} }: CheckedConfig, hooks: Hooks): void {
    const asks = [{ screen }, ...Object.values(channels)].some((each) => each.screen?.host);
    matchNames("", asks ? ["screen"] : [], hooks.screen ? ["screen"] : []);
}

function asksForApproval({ files, shell }: CheckedConfig): boolean {
    return Boolean(shell?.needsApproval || files?.needsApproval?.length);
}

export class Installation {
    readonly rts: RtsOptions;
    readonly hooks: Hooks;
    readonly stateFile: string;

    /** If a `host` is given, the config made from the options is saved for operators' commands. */
    constructor(options: SandboxRuntimeOptions, host?: HostDefaults) {
        refuseSeams(options);
        const { config: file, binDir, onWarning } = options;
        const { settings, hooks } = sortOptions(options);
        if (file !== undefined) refuseBesideFile(ownSettings(settings, hooks), file);
        const made = {
            version: 1,
            ...settings,
            ...(host && options.apiKey === undefined && { apiKey: { host: true } }),
            timeZone: settings.timeZone ?? host?.timeZone,
        };
        const rts = { binDir, onWarning, config: file === undefined ? made : resolve(file) };
        const checked = explainImage(options, () => checkInstallation(rts));
        if (isFromHost(checked.apiKey) && options.apiKey === undefined) hooks.apiKey = host?.login;
        matchHooks(checked, hooks);
        matchProxyHooks(checked, hooks);
        matchScreen(checked, hooks);
        if (asksForApproval(checked) && !hooks.approve)
            warn(rts, "there is no option approve, so every call that needs approval is denied");

        // The account could rewrite the saved config to name another uid, so the uid is fixed now.
        this.rts = { ...rts, user: `${checked.uid}:${checked.gid}` };
        if (host && file === undefined) this.rts.config = saveConfig(made, checked, this.rts);
        this.hooks = hooks;
        this.stateFile = checked.stateFile;
    }
}
