// The options of SandboxResearchWorker, checked before Pi is loaded.
import type { ExtensionFactory, ModelRuntime } from "@earendil-works/pi-coding-agent";
import type { ProgramOptions } from "../client/config.ts";
import { badConfig } from "../client/error.ts";
import type { SafeFetchOptions, SafeFetchResult } from "../client/fetch.ts";

const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

/** The host's own tools, in place of ours. Their use of the network is the host's to vet. */
export interface ResearchTools {
    /** The only tools that are active. An extension must register each. */
    toolNames: readonly string[];
    extensionPaths?: readonly string[];
    extensionFactories?: readonly (
        | ExtensionFactory
        | { name: string; factory: ExtensionFactory }
    )[];
    /** Replaces the system prompt. */
    prompt?: string;
}

export interface ResearchLimits {
    /** For one run, retries and compactions included; by default 48. Then the run fails. */
    maxModelCalls: number;
    /** For one run; by default 32. Then the model is told to write its report. */
    maxToolCalls: number;
    /** How much of one search or page the model is shown; by default 50,000. */
    maxResultChars: number;
}

export interface SandboxResearchOptions
    extends Partial<ResearchLimits>,
        Pick<ProgramOptions, "binDir" | "onWarning"> {
    modelRuntime: ModelRuntime;
    agentDir: string;
    workDir: string;
    /** `provider/id` */
    model: string;
    thinking: (typeof THINKING_LEVELS)[number];
    search?(query: string, signal: AbortSignal): Promise<string>;
    /** Turns what `safeFetch` gave into text. It must not fetch the URL again. */
    extractFetched?(result: SafeFetchResult, signal: AbortSignal): Promise<string>;
    /** For the `safeFetch` that comes before `extractFetched`. */
    fetchOptions?: Omit<SafeFetchOptions, "signal">;
    /** Replaces both. `url` is a stranger's: hand it to `fetchText` or `safeFetch` alone. */
    fetchContent?(url: string, signal: AbortSignal): Promise<string>;
    tools?: ResearchTools;
    /** Wraps each run. */
    scope?<T>(run: () => Promise<T>): Promise<T>;
    /** The message of a run whose signal aborts; by default "the worker ran out of time". */
    aborted?: string;
}

export function limitsOf(options: Partial<ResearchLimits>): ResearchLimits {
    function limit(name: keyof ResearchLimits, fallback: number): number {
        const value = options[name] ?? fallback;
        if (Number.isInteger(value) && value >= 1) return value;
        throw badConfig(`${name}: must be a whole number of at least 1`);
    }
    return {
        maxModelCalls: limit("maxModelCalls", 48),
        maxToolCalls: limit("maxToolCalls", 32),
        maxResultChars: limit("maxResultChars", 50_000),
    };
}

/** A model's id may itself hold slashes. */
export function splitModel(model: string): [provider: string, id: string] {
    const [, provider, id] = /^([^/]+)\/(.+)$/.exec(model) ?? [];
    if (!provider || !id) throw badConfig("model: must be written as provider/id");
    return [provider, id];
}

export function checkOptions(options: SandboxResearchOptions): void {
    const { tools, search, fetchContent, extractFetched } = options;
    if (!tools && !fetchContent && !extractFetched)
        throw badConfig("research needs tools, fetchContent or extractFetched");
    if (!tools && !search) throw badConfig("research needs search, unless it has its own tools");
    if (tools && !Array.isArray(tools.toolNames))
        throw badConfig("tools.toolNames: must list the tools that are to be active");
    // Pi would take the host's own login and directories in their place.
    for (const name of ["modelRuntime", "agentDir", "workDir"] as const)
        if (!options[name]) throw badConfig(`${name}: is required`);
    if (!THINKING_LEVELS.includes(options.thinking))
        throw badConfig(`thinking: must be one of ${THINKING_LEVELS.join(", ")}`);
    splitModel(options.model);
}
