// Turns allow and deny rules into rts-exec's flags. What only JavaScript can evaluate, a RegExp or
// a function, is evaluated here for one command, and rts-exec does the rest.
import { runInNewContext } from "node:vm";
import { badConfig, RtsError } from "./error.ts";
import { refuseUnknown } from "./flags.ts";
import type { Awaitable } from "./host-calls.ts";

/** A model chooses the text, and some expressions take exponential time. */
const MATCH_TIMEOUT_MS = 2000;
const ANYTHING = "^";
const NOTHING = "(?!)";

/** Without `args`, exactly this command. With it, any whose rest `args` accepts. */
export interface CommandRule {
    command: string;
    args?: ((rest: string) => Awaitable<boolean>) | undefined;
}

export type ShellRule = string | RegExp | CommandRule;

export interface ShellRules {
    /** If it is given, even empty, only what matches may run. */
    allow?: readonly ShellRule[] | undefined;
    deny?: readonly ShellRule[] | undefined;
}

const trim = (text: string) => text.replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, "");

function checkRule(rule: ShellRule, what: string): void {
    if (rule instanceof RegExp) return;
    if (typeof rule !== "string") refuseUnknown(what, rule, ["command", "args"]);
    const { command, args } = typeof rule === "string" ? { command: rule, args: undefined } : rule;
    if (typeof command !== "string" || !trim(command)) throw badConfig(`${what}: has no command`);
    if (args !== undefined && typeof args !== "function")
        throw badConfig(`${what}.args: must be a function`);
}

export function checkRules(rules: ShellRules): void {
    for (const list of ["allow", "deny"] as const) {
        const { [list]: entries = [] } = rules;
        if (!Array.isArray(entries)) throw badConfig(`${list}: must be a list`);
        for (const [index, rule] of entries.entries()) checkRule(rule, `${list}[${index}]`);
    }
}

function refusal(reason: string, message: string): RtsError {
    return new RtsError({ code: "refused", reason, message });
}

/** Not `test`, which under the flags g and y would go on from where the last command left it. */
function matches(rule: RegExp, command: string): boolean {
    try {
        const limit = { timeout: MATCH_TIMEOUT_MS };
        return runInNewContext("command.search(rule) >= 0", { command, rule }, limit);
    } catch {
        throw refusal("denied", "the command takes too long to check against the rules");
    }
}

/** What follows `prefix` in `text`, if that starts with it as whole words. */
function restOf(text: string, prefix: string): string | undefined {
    const [whole, start] = [trim(text), trim(prefix)];
    const fits = whole === start || whole.startsWith(`${start} `);
    return fits ? trim(whole.slice(start.length)) : undefined;
}

async function allowFlags(rule: ShellRule, command: string): Promise<string[]> {
    if (typeof rule === "string") return ["--allow", rule];
    if (rule instanceof RegExp) return matches(rule, command) ? ["--allow-regex", ANYTHING] : [];
    if (!rule.args) return ["--allow-exact", rule.command];
    const rest = restOf(command, rule.command);
    const accepted = rest !== undefined && (await rule.args(rest)) === true;
    return accepted ? ["--allow-prefix", rule.command] : [];
}

async function denyFlags(rule: ShellRule, command: string): Promise<string[]> {
    if (typeof rule === "string") return ["--deny", rule];
    if (rule instanceof RegExp) {
        if (!matches(rule, command)) return [];
        throw refusal("denied", `this command is denied by the rule ${rule}`);
    }
    if (!rule.args) return ["--deny-exact", rule.command];
    for (const part of command.split(/[;&|\r\n]/)) {
        const rest = restOf(part, rule.command);
        if (rest !== undefined && (await rule.args(rest)) !== false)
            return ["--deny", rule.command];
    }
    return [];
}

export async function ruleFlags({ allow, deny }: ShellRules, command: string): Promise<string[]> {
    const allowed: string[] = [];
    const denied: string[] = [];
    for (const rule of deny ?? []) denied.push(...(await denyFlags(rule, command)));
    for (const rule of allow ?? []) allowed.push(...(await allowFlags(rule, command)));
    // To rts-exec, no allow rule at all means that anything is allowed.
    if (allow && allowed.length === 0) allowed.push("--allow-regex", NOTHING);
    return [...denied, ...allowed];
}

function ruleInWords(rule: ShellRule): string {
    if (rule instanceof RegExp) return String(rule);
    if (typeof rule === "string") return JSON.stringify(`${rule} ...`);
    return JSON.stringify(rule.command) + (rule.args ? " with certain arguments" : "");
}

/** rts-exec tells the model what is allowed, but was given only the rules that it can evaluate. */
export function withAllRules(error: unknown, { allow = [] }: ShellRules): unknown {
    if (!(error instanceof RtsError && error.reason === "not_allowed")) return error;
    const allowed = allow.map(ruleInWords).join(", ") || "nothing";
    return refusal("not_allowed", `this command is not allowed. Allowed: ${allowed}`);
}
