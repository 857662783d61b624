// File tools for any agent loop; see rts-fs(1), which holds the rules.
import { posix } from "node:path";
import type { WorkspaceCheckpoints } from "./checkpoints.ts";
import { badConfig, RtsError } from "./error.ts";
import { flag, flags, namedFlags, refuseUnknown } from "./flags.ts";
import type { DocsRoot } from "./guest-tools.ts";
import type { Awaitable } from "./host-calls.ts";
import { run } from "./run.ts";
import { runSync } from "./run-sync.ts";
import {
    type Call,
    type CallContext,
    defineTool,
    programOptions,
    TOOL_OPTIONS,
    type Tool,
    type ToolDescription,
    type ToolInput,
    type ToolOptions,
} from "./tool.ts";
import { fsCommand, nameListFlags, realRoot } from "./workspace.ts";

/** Folders that strangers may read, under the stricter rules of `rts-fs --docs`. */
export interface DocsPlace {
    roots: readonly DocsRoot[];
    /** A larger file is refused; by default 262,144. */
    maxFileBytes?: number | undefined;
    /** More places that no root may be, hold or lie within. */
    forbid?: readonly string[] | undefined;
}

type Paged = { offset?: number };

export interface FsToolInputs {
    read_file: Paged & { path: string; limit?: number; column?: number };
    write_file: { path: string; content: string };
    edit_file: { path: string; old_string: string; new_string: string; replace_all?: boolean };
    list_dir: Paged & { path?: string };
    glob: Paged & { pattern: string; path?: string };
    grep: Paged & { pattern: string; path?: string; glob?: string; ignore_case?: boolean };
}

/** A function sees only valid arguments, with `path` in normal form. Only `false` waives. */
export type FsApprovals = {
    [Name in keyof FsToolInputs]?: boolean | ((input: FsToolInputs[Name]) => Awaitable<boolean>);
};

export interface FsToolOptions extends ToolOptions {
    readOnly?: boolean | undefined;
    needsApproval?: FsApprovals | undefined;
    maxReadLines?: number | undefined;
    maxOutputChars?: number | undefined;
    maxResults?: number | undefined;
    maxFilesScanned?: number | undefined;
    grepTimeoutMs?: number | undefined;
    /** Folders that `glob` and `grep` skip, in place of .git and node_modules. */
    ignore?: readonly string[] | undefined;
    /** Names that no tool touches, in place of .git. */
    deny?: readonly string[] | undefined;
    checkpoints?: WorkspaceCheckpoints | undefined;
    quotaBytes?: number | undefined;
    quotaFiles?: number | undefined;
    /** Goes before each tool's name, so that two sets can share a loop. */
    prefix?: string | undefined;
}

type Approval = boolean | ((input: never) => unknown) | undefined;

const NAMED = [
    "readOnly",
    "maxReadLines",
    "maxOutputChars",
    "maxResults",
    "maxFilesScanned",
    "grepTimeoutMs",
    "quotaBytes",
    "quotaFiles",
] as const;
const OTHERS = ["needsApproval", "ignore", "deny", "checkpoints", "prefix", ...TOOL_OPTIONS];
const TOOLS = ["read_file", "write_file", "edit_file", "list_dir", "glob", "grep"];

function docsFlags(place: DocsPlace): string[] {
    refuseUnknown("the docs", place, ["roots", "maxFileBytes", "forbid"]);
    if (!Array.isArray(place.roots) || place.roots.length === 0)
        throw badConfig("roots: must list at least one {name, path}");
    const roots = place.roots.map((root, index) => {
        refuseUnknown(`roots[${index}]`, root, ["name", "path"]);
        const { name, path } = root;
        if (typeof name !== "string" || name.includes("=") || typeof path !== "string")
            throw badConfig(`roots[${index}]: needs a name without "=", and a path`);
        return `${name}=${path}`;
    });
    return [
        ...flags("--docs", roots),
        ...flags("--forbid", place.forbid),
        ...flag("--max-file-bytes", place.maxFileBytes),
    ];
}

function placeFlags(place: string | DocsPlace, options: FsToolOptions): string[] {
    const { checkpoints, needsApproval } = options;
    if (typeof place === "object") {
        if (checkpoints || needsApproval)
            throw badConfig("checkpoints and needsApproval are for a workspace, not for docs");
        return docsFlags(place);
    }
    const root = realRoot(place);
    if (checkpoints && checkpoints.root !== root)
        throw badConfig(`checkpoints: must be a WorkspaceCheckpoints of ${root}`);
    return ["--root", root, ...(checkpoints?.flags ?? [])];
}

/** Otherwise "src/../Makefile" would satisfy a function that looks for "src/". */
function withNormalPath(input: ToolInput): ToolInput {
    if (typeof input.path !== "string") return input;
    return { ...input, path: posix.normalize(input.path.replaceAll("\\", "/")) };
}

/** `ask` runs the tool, with more flags and with these arguments. */
async function prepare(
    ask: (flags: string[], input: ToolInput) => Promise<string>,
    name: string,
    approval: Approval,
    asked: ToolInput,
): Promise<Call<string>> {
    if (approval === undefined || approval === false)
        return { input: asked, needsApproval: false, run: () => ask([], asked) };
    // With no terminal to ask at, rts-fs checks the call and then stops.
    await ask(["--needs-approval", name], asked).catch((error) => {
        if (!(error instanceof RtsError && error.code === "approval_required")) throw error;
    });
    const input = withNormalPath(asked);
    const verdict = typeof approval === "function" ? await approval({ ...input } as never) : true;
    return { input, needsApproval: verdict !== false, run: () => ask([], input) };
}

/**
 * The tools of a workspace, given its path, or of read-only docs. Each gives text.
 * Throws an RtsError if an option or a root is wrong.
 */
export function createFsTools(
    place: string | DocsPlace,
    options: FsToolOptions = {},
): Tool<string>[] {
    refuseUnknown("createFsTools", options, [...NAMED, ...OTHERS]);
    const { prefix = "", needsApproval = {}, checkpoints } = options;
    refuseUnknown("needsApproval", needsApproval, TOOLS);
    const rts = programOptions(options);
    const shared = [
        ...placeFlags(place, options),
        ...namedFlags(options, NAMED),
        ...nameListFlags("deny", options.deny),
        ...nameListFlags("ignore", options.ignore),
    ];

    function caller(name: string, { sessionId, turn, signal }: CallContext) {
        const whose = checkpoints ? [...flag("--session", sessionId), ...flag("--turn", turn)] : [];
        return async (more: string[], input: ToolInput) => {
            const command = fsCommand([...shared, ...whose, ...more, name], input);
            return (await run<{ text: string }>(command, { ...rts, signal })).text;
        };
    }

    const described = fsCommand([...shared, "--describe"]);
    return runSync<{ tools: ToolDescription[] }>(described, rts).tools.map(({ name, ...rest }) => {
        const approval = needsApproval[name as keyof FsApprovals];
        return defineTool({ name: prefix + name, ...rest }, options, (input, context) =>
            prepare(caller(name, context), name, approval, input),
        );
    });
}
