// What the file tools, their checkpoints and the shell have in common.
import { realpathSync } from "node:fs";
import type { Command } from "./command.ts";
import { badConfig, messageOf } from "./error.ts";
import { flags } from "./flags.ts";

/** rts-fs finds in these the places that no read-only root may hold. It gets no others. */
const PLACE_VARIABLE = /^(?:HOME|RTS_CONFIG|XDG_\w+)$/;

/** Fixed once, so that neither a `chdir` nor a changed link moves the tools. */
export function realRoot(root: string): string {
    if (typeof root !== "string" || !root) throw badConfig("root: must be a directory's path");
    try {
        return realpathSync(root);
    } catch (error) {
        throw badConfig(`root: ${messageOf(error)}`);
    }
}

/** The option replaces the default names, where the flag alone would add to them. */
export function nameListFlags(list: "deny" | "ignore", names: readonly string[] | undefined) {
    return names === undefined ? [] : [`--no-${list}`, ...flags(`--${list}`, names)];
}

export function fsCommand(args: readonly string[], request?: object): Command {
    const places = Object.entries(process.env).filter(([name]) => PLACE_VARIABLE.test(name));
    return { program: "rts-fs", args, request, env: Object.fromEntries(places) };
}
