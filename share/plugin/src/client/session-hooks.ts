// What a Pi session may ask of its host. A tool's input and a compaction's request are the worker's;
// the channel, the speaker and the profile are the session's.
import type { PiImage } from "./attachments.ts";
import type { Line } from "./command.ts";
import {
    type Awaitable,
    answerWithKey,
    type Handler,
    hookNamed,
    mcpKeyHook,
} from "./host-calls.ts";
import type { KeyHook, Speaker, ToolContext, TurnScope } from "./turn.ts";

export type PiThinkingLevel = "low" | "medium" | "high" | "xhigh";

export interface PiToolResponse {
    ok: boolean;
    text?: string;
    error?: string;
    image?: PiImage;
    /** A principal's id: the exchange is hidden from the turns of everyone else. */
    privateTo?: string;
}

export interface PiCompactMessage {
    role: string;
    [key: string]: unknown;
}

export interface PiCompactRequest {
    reason: "manual" | "threshold" | "overflow";
    tokensBefore: number;
    firstKeptEntryId: string;
    isSplitTurn: boolean;
    messagesToSummarize: PiCompactMessage[];
    turnPrefixMessages: PiCompactMessage[];
    keptMessages: PiCompactMessage[];
    previousSummary?: string;
    customInstructions?: string;
    readFiles: string[];
    modifiedFiles: string[];
}

export interface PiCompaction {
    summary: string;
    /** The request's. */
    firstKeptEntryId: string;
    tokensBefore: number;
    estimatedTokensAfter?: number;
    details?: unknown;
}

export interface SessionContext extends ToolContext {
    profile: string;
    turnId: string;
}

export interface SessionToolContext extends SessionContext {
    thinking: PiThinkingLevel;
    /** When the call is given up, as `Date.now()` counts. */
    deadline: number;
}

export type SessionToolHook = (
    input: Record<string, unknown>,
    context: SessionToolContext,
) => Awaitable<PiToolResponse>;

/** Also asked while a worker starts, when nobody is speaking. */
export type McpKeyHook = (scope: {
    channel: string;
    speaker?: Speaker | undefined;
}) => Awaitable<string | undefined>;

/** What answers for whatever the config's `pi` marks `"host": true`. */
export interface SessionHooks {
    apiKey?: KeyHook | undefined;
    oauthToken?: KeyHook | undefined;
    /** By the server's name, or by "NAME.VARIABLE" for a secret of its `env`. */
    mcpKeys?: Readonly<Record<string, McpKeyHook>> | undefined;
    /** Gives `user:password`. `server` is absent for the model's proxy. */
    proxyAuth?:
        | ((
              scope: Parameters<McpKeyHook>[0] & { server?: string },
          ) => Awaitable<string | undefined>)
        | undefined;
    /** By the tool's name. */
    tools?: Readonly<Record<string, SessionToolHook>> | undefined;
    /** `level` is the last answer in this session. */
    effort?:
        | ((
              text: string,
              context: SessionContext & { level: PiThinkingLevel | undefined },
          ) => Awaitable<PiThinkingLevel>)
        | undefined;
    /** Text for this turn's system prompt. */
    memory?: ((context: SessionContext) => Awaitable<string>) | undefined;
    /** Without an answer, Pi writes its own summary. */
    compact?:
        | ((
              request: PiCompactRequest,
              context: SessionContext,
          ) => Awaitable<PiCompaction | undefined>)
        | undefined;
}

function scopeOf({ channel, speaker }: Line): TurnScope {
    return { channel, speaker } as TurnScope;
}

function contextOf(call: Line, signal: AbortSignal): SessionContext {
    return { ...scopeOf(call), profile: String(call.profile), turnId: String(call.turnId), signal };
}

function required<T>(hook: T | undefined, option: string): T {
    if (!hook) throw new Error(`the option ${option} has no function for it`);
    return hook;
}

/** `onSettled` hears of a compaction that ended after it was cancelled. */
export function handlersOf(
    hooks: SessionHooks,
    onSettled: (call: Line) => void,
): Record<string, Handler> {
    return {
        apiKey: (call) => answerWithKey(() => hooks.apiKey?.(scopeOf(call))),
        oauthToken: (call) => answerWithKey(() => hooks.oauthToken?.(scopeOf(call))),
        mcpKey: (call) => answerWithKey(() => mcpKeyHook(hooks.mcpKeys, call)?.(scopeOf(call))),
        proxyAuth: (call) =>
            answerWithKey(() =>
                hooks.proxyAuth?.({ ...scopeOf(call), server: call.server as string }),
            ),
        async tool(call, signal) {
            const tool = required(hookNamed(hooks.tools, call.name), "tools");
            const context = {
                ...contextOf(call, signal),
                thinking: call.thinking as PiThinkingLevel,
                deadline: Date.now() + Number(call.timeoutMs),
            };
            return { value: await tool(call.input as Record<string, unknown>, context) };
        },
        async effort(call, signal) {
            const context = { ...contextOf(call, signal), level: call.level as PiThinkingLevel };
            return { value: await required(hooks.effort, "effort")(String(call.text), context) };
        },
        async memory(call, signal) {
            return { value: await required(hooks.memory, "memory")(contextOf(call, signal)) };
        },
        async compact(call, signal) {
            const compact = required(hooks.compact, "compact");
            try {
                const request = call.request as PiCompactRequest;
                return { value: (await compact(request, contextOf(call, signal))) ?? null };
            } finally {
                if (signal.aborted) onSettled(call);
            }
        },
    };
}
