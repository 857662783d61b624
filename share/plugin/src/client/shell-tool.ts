// A sandboxed shell for any agent loop; see rts-exec(1), which holds the rules.
import type { Command } from "./command.ts";
import { RtsError } from "./error.ts";
import { namedFlags, refuseUnknown } from "./flags.ts";
import type { Awaitable } from "./host-calls.ts";
import { run } from "./run.ts";
import { runSync } from "./run-sync.ts";
import { shellVariables } from "./shell-env.ts";
import { checkRules, ruleFlags, type ShellRules, withAllRules } from "./shell-rules.ts";
import {
    SANDBOX_OPTIONS,
    type ShellSandboxOptions,
    sandboxFlags,
    withEgress,
} from "./shell-sandbox.ts";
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
import { realRoot } from "./workspace.ts";

export interface ShellToolOptions extends ToolOptions, ShellRules, ShellSandboxOptions {
    /** By default every command does. A function sees what the rules allow; only `false` waives. */
    needsApproval?: boolean | ((command: string) => Awaitable<boolean>) | undefined;
    defaultTimeoutMs?: number | undefined;
    maxTimeoutMs?: number | undefined;
    /** For each stream, whose start and end are kept. */
    maxOutputChars?: number | undefined;
    /** By default "shell". */
    name?: string | undefined;
}

export interface ShellResult {
    /** `null` if the command was killed. */
    exitCode: number | null;
    stdout: string;
    stderr: string;
    timedOut?: true;
    aborted?: true;
    limit?: "memory" | "pids" | "cpu" | "quota";
    /** Tells the model which of those three ended it. */
    note?: string;
}

const NAMED = ["defaultTimeoutMs", "maxTimeoutMs", "maxOutputChars"] as const;
const OTHERS = ["needsApproval", "allow", "deny", "name", ...SANDBOX_OPTIONS, ...TOOL_OPTIONS];

/** An abort gives the same kind of result, whether or not the command had started. */
function asAborted(error: unknown): ShellResult {
    if (!(error instanceof RtsError && error.code === "cancelled")) throw error;
    const note = "The command was cancelled before it ran.";
    return { exitCode: null, stdout: "", stderr: "", aborted: true, note };
}

/** Throws an RtsError if an option or the root is wrong. */
export function createShellTool(root: string, options: ShellToolOptions = {}): Tool<ShellResult> {
    refuseUnknown("createShellTool", options, [...NAMED, ...OTHERS]);
    checkRules(options);
    const { name = "shell", needsApproval = true } = options;
    const rts = programOptions(options);
    const shared = [...sandboxFlags(realRoot(root), options), ...namedFlags(options, NAMED)];

    function command(more: string[], request?: ToolInput): Command {
        const { args, env } = shellVariables(options);
        return { program: "rts-exec", args: [...shared, ...args, ...more], env, request };
    }

    async function prepare(input: ToolInput, { signal }: CallContext): Promise<Call<ShellResult>> {
        const ask = <T>(more: string[]) => run<T>(command(more, input), { ...rts, signal });
        // What is wrong with any other input is rts-exec's to say.
        const text = typeof input.command === "string" ? input.command : "";
        const rules = await ruleFlags(options, text);
        await ask([...rules, "--check"]).catch((error) => {
            throw withAllRules(error, options);
        });
        const verdict =
            typeof needsApproval === "function" ? await needsApproval(text) : needsApproval;
        async function start(egress: string[]): Promise<ShellResult> {
            const approved = [...rules, ...egress, "--approve"];
            const { ok: _ok, ...result } = await ask<ShellResult & { ok: true }>(approved);
            return result;
        }
        return { input, needsApproval: verdict !== false, run: () => withEgress(options, start) };
    }

    const { tools } = runSync<{ tools: [ToolDescription] }>(command(["--describe"]), rts);
    const tool = defineTool({ ...tools[0], name }, options, prepare);
    return { ...tool, execute: (input, context) => tool.execute(input, context).catch(asAborted) };
}
