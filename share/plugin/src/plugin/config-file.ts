// Saves the config that the options amount to, so that operators' commands act on the same files.
import { closeSync, fchownSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { CheckedConfig } from "../client/check.ts";
import { type Config, configText, type RtsOptions } from "../client/config.ts";
import { runSync } from "../client/run-sync.ts";
import { stateCommand } from "../client/state.ts";

/** Gives the path: channels.config.json for channels.json. */
export function saveConfig(config: Config, checked: CheckedConfig, rts: RtsOptions): string {
    const { runRoot, workspaceRoot, stateFile, uid, gid } = checked;
    // An operator's shell may have another HOME, or be root's, so nothing is left to defaults.
    const text = configText({ ...config, runRoot, workspaceRoot, stateFile, uid, gid });
    runSync(stateCommand("list"), rts); // makes the directory, private and the account's

    const path = `${stateFile.replace(/\.json$/, "")}.config.json`;
    const temporary = `${path}.tmp`;
    rmSync(temporary, { force: true });
    const fd = openSync(temporary, "wx", 0o600);
    try {
        fchownSync(fd, uid, gid);
        writeFileSync(fd, text);
    } finally {
        closeSync(fd);
    }
    renameSync(temporary, path);
    return path;
}
