// One sealed turn; see rts-turn(1). A tool's input is a stranger's; who is speaking is not.
import {
    type Answer,
    type Awaitable,
    answerWithKey,
    HostCalls,
    type HostOptions,
    hookNamed,
} from "./host-calls.ts";
import { type RunOptions, run } from "./run.ts";
import { type ApprovalRequest, isApproved } from "./tool.ts";

export interface Speaker {
    id: string;
    name: string;
    /** Who pays and is authorised. It never enters the sandbox. */
    principalId: string;
}

export interface TurnRequest {
    channel: string;
    speaker: Omit<Speaker, "principalId"> & { principalId?: string };
    text: string;
    /** Repeating a recent one gives the stored reply, and calls no model. */
    turnId?: string | undefined;
    reset?: boolean | undefined;
}

export interface TurnResult {
    ok: true;
    /** A model's words, steered by a stranger: post `replyChunks(text)`. */
    text: string;
    usage: { modelCalls: number; toolCalls: number; inputTokens: number; outputTokens: number };
    sandbox: { driver: string; limits: string };
}

export interface TurnScope {
    channel: string;
    speaker: Speaker;
}

export interface ToolContext extends TurnScope {
    /** Aborts when the call or the turn ends, for any reason. */
    signal: AbortSignal;
}

/** The model is shown a `refusal`. Of a throw it learns only that the tool failed. */
export type ToolResult = string | { refusal: string };
export type ToolHook = (
    input: Record<string, unknown>,
    context: ToolContext,
) => Awaitable<ToolResult>;
/** Asked before each call. Without a key the call fails, and no other key is tried. */
export type KeyHook = (scope: TurnScope) => Awaitable<string | undefined>;

/** `server` names the MCP server whose proxy it is; the model's has none. Gives `user:password`. */
export type ProxyAuthHook = (
    scope: TurnScope & { server?: string | undefined },
) => Awaitable<string | undefined>;
/** Only `true` lets the call run. */
export type ApproveHook = (request: ApprovalRequest & TurnScope) => Awaitable<boolean>;

/** What answers for the secrets and tools that the config marks `"host": true`. */
export interface TurnHooks {
    apiKey?: KeyHook | undefined;
    /** By the server's name. */
    mcpKeys?: Readonly<Record<string, KeyHook>> | undefined;
    /** By the tool's name. */
    tools?: Readonly<Record<string, ToolHook>> | undefined;
    proxyAuth?: ProxyAuthHook | undefined;
    /** For the guests' shell and file tools. Without it, a call that needs approval is denied. */
    approve?: ApproveHook | undefined;
}

export interface TurnOptions extends RunOptions, HostOptions, TurnHooks {}

function toAnswer(result: ToolResult | undefined): Answer {
    if (typeof result === "string") return { value: result };
    if (typeof result?.refusal === "string") return { refusal: result.refusal };
    throw new Error("it must return a string, or { refusal }");
}

/** Rejects with an RtsError. It does not ask whether the channel is on: `admit` does. */
export async function runTurn(
    request: TurnRequest,
    options: TurnOptions = {},
): Promise<TurnResult> {
    const { channel } = request;
    const { id, name, principalId = id } = request.speaker ?? {};
    // A copy for each call, so that no hook can change who the next one serves.
    const scope = (): TurnScope => ({ channel, speaker: { id, name, principalId } });
    const host = new HostCalls(
        {
            apiKey: () => answerWithKey(() => options.apiKey?.(scope())),
            mcpKey: (call) =>
                answerWithKey(() => hookNamed(options.mcpKeys, call.server)?.(scope())),
            proxyAuth: ({ server }) =>
                answerWithKey(() =>
                    options.proxyAuth?.({ ...scope(), server: server as string | undefined }),
                ),
            async approve({ name, input }, signal) {
                const asked = { name, input, signal } as ApprovalRequest;
                return { value: await isApproved({ ...asked, ...scope() }, options) };
            },
            async tool(call, signal) {
                const tool = hookNamed(options.tools, call.name);
                if (!tool) throw new Error("the option tools has no function of that name");
                const input = call.input as Record<string, unknown>;
                return toAnswer(await tool(input, { ...scope(), signal }));
            },
        },
        options,
    );
    return run({ program: "rts-turn", args: ["--host"], request }, options, host);
}
