// Checks an installation at start-up, to find the faults that would otherwise fail a guest's turn.
import type { Config, RtsOptions, Secret } from "./config.ts";
import { findProgram } from "./programs.ts";
import { runSync } from "./run-sync.ts";

/** A config with its defaults filled in. */
export interface CheckedConfig extends Config {
    readonly [key: string]: unknown;
    stateFile: string;
    uid: number;
    gid: number;
    apiKey?: Secret;
    proxyAuth?: Secret;
    screen?: { host?: boolean };
    channels?: Record<string, Pick<CheckedConfig, "screen">>;
    tools: { name: string; host?: boolean }[];
    mcp: {
        name: string;
        apiKey?: Secret;
        token?: Secret;
        proxyAuth?: Secret;
        env?: Record<string, Secret | string>;
    }[];
}

/** Checks the programs, the config and the sandbox of a turn. Throws an RtsError. */
export function checkInstallation(options: RtsOptions = {}): CheckedConfig {
    for (const name of ["rts-turn", "rts-state"]) findProgram(name, options.binDir);
    const command = { program: "rts-broker", args: ["--check"] };
    const { config } = runSync<{ config: CheckedConfig }>(command, options);
    runSync({ program: "rts-sandbox", args: ["--check"] }, options);
    return config;
}
