// Runs one sealed turn with rts-turn(1), or through rts-serve(1) if the config has "serve". The input
// that a tool's hook gets comes from a stranger. The channel and the speaker come from the caller's
// request, so the sandbox cannot forge them.
import {
    type Answer,
    type Awaitable,
    answerWithKey,
    HostCalls,
    type HostOptions,
    hookNamed,
    mcpKeyHook,
} from "./host-calls.ts";
import { Base64 } from "./request.ts";
import { type RunOptions, run } from "./run.ts";
import { forgetService, servedConfig } from "./service.ts";
import { type ApprovalRequest, isApproved } from "./tool.ts";
import { inChannelOrder } from "./turn-order.ts";

export interface Speaker {
    id: string;
    name: string;
    /** Identifies who pays for the turn and is authorised. It never enters the sandbox. */
    principalId: string;
}

export interface TurnAttachment {
    name: string;
    /** An image's type is found from its bytes, and a type that disagrees with them is refused. */
    mimeType?: string | undefined;
    /** The bytes, which must stay unchanged until the turn ends, or the same in base64. */
    data: Uint8Array | ArrayBuffer | string;
}

export interface ContextMessage {
    speaker: Omit<Speaker, "principalId">;
    text: string;
}

export interface TurnRequest {
    channel: string;
    speaker: Omit<Speaker, "principalId"> & { principalId?: string };
    text: string;
    /** A request that repeats a recent id gets the stored reply, and calls no model. */
    turnId?: string | undefined;
    reset?: boolean | undefined;
    /** Up to 8 files, and 20 MiB together. */
    attachments?: readonly TurnAttachment[] | undefined;
    /** Up to 50 recent messages that were not addressed to the agent, oldest first. */
    context?: readonly ContextMessage[] | undefined;
}

export interface TurnResult {
    ok: true;
    /** A stranger steered these words. Post `replyChunks(text, { truncated })`, never the text. */
    text: string;
    /** True if the model reached its length limit, so that the text stops short. */
    truncated?: boolean;
    /** The model that answered, which may be a fallback. */
    model?: string;
    usage: {
        modelCalls: number;
        toolCalls: number;
        inputTokens: number;
        outputTokens: number;
        /** The part of `inputTokens` that the provider read from its cache. */
        cachedTokens?: number;
        /** If the model has a price, or the endpoint reports a cost. */
        cost?: number;
    };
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

/** The model is shown a `refusal`. If the hook throws, the model learns only that it failed. */
export type ToolResult = string | { refusal: string };
export type ToolHook = (
    input: Record<string, unknown>,
    context: ToolContext,
) => Awaitable<ToolResult>;
/** Asked before each call. Without a key the call fails, and no other key is tried. */
export type KeyHook = (scope: TurnScope) => Awaitable<string | undefined>;

/**
 * Returns `user:password` for the proxy of the MCP `server` or of the fallback `model`. With neither,
 * it is for the first model's proxy.
 */
export type ProxyAuthHook = (
    scope: TurnScope & { server?: string | undefined; model?: string | undefined },
) => Awaitable<string | undefined>;
/** Only `true` lets the call run. */
export type ApproveHook = (request: ApprovalRequest & TurnScope) => Awaitable<boolean>;

/** The functions behind the secrets and tools that the config marks `"host": true`. */
export interface TurnHooks {
    apiKey?: KeyHook | undefined;
    /** By the fallback's `model`. A fallback is never given the key from `apiKey`. */
    fallbackKeys?: Readonly<Record<string, KeyHook>> | undefined;
    /** By the server's name, or by "NAME.VARIABLE" for a secret of its `env`. */
    mcpKeys?: Readonly<Record<string, KeyHook>> | undefined;
    /** By the tool's name. */
    tools?: Readonly<Record<string, ToolHook>> | undefined;
    proxyAuth?: ProxyAuthHook | undefined;
    /** For the guests' shell and file tools. Without it, a call that needs approval is denied. */
    approve?: ApproveHook | undefined;
}

export interface TurnOptions extends RunOptions, HostOptions, TurnHooks {
    /**
     * Asks for a stream, and is called with the whole reply so far whenever that changes. When text
     * is discarded, as before a retry or a tool call, it is called with "".
     */
    onReply?: ((soFar: string) => void) | undefined;
}

function inBase64(file: TurnAttachment): object {
    const bytes = file?.data instanceof ArrayBuffer ? new Uint8Array(file.data) : file?.data;
    if (!(bytes instanceof Uint8Array)) return file; // rts-turn names what is wrong with it.
    return { ...file, data: new Base64(bytes) };
}

/** Returns the options with an `onEvent` that sends the events of a stream to `onReply`. */
function followReply(options: TurnOptions): HostOptions {
    let soFar = "";
    return {
        ...options,
        onEvent(event) {
            if (event.event === "text") soFar += String(event.text);
            else if (event.event === "discard") soFar = "";
            else return options.onEvent?.(event);
            return options.onReply?.(soFar);
        },
    };
}

function toAnswer(result: ToolResult | undefined): Answer {
    if (typeof result === "string") return { value: result };
    if (typeof result?.refusal === "string") return { refusal: result.refusal };
    throw new Error("it must return a string, or { refusal }");
}

async function send(request: object, rts: RunOptions, host: HostCalls): Promise<TurnResult> {
    const socket = (await servedConfig(rts))?.serve?.socket;
    if (!socket) return run({ program: "rts-turn", args: ["--host"], request }, rts, host);
    const onUnreachable = () => forgetService(rts);
    const service = { socket, onUnreachable };
    return run({ program: "rts-serve", args: [], request, service }, rts, host);
}

/**
 * Runs the turn after the channel's earlier ones, and rejects with an RtsError if it fails. It does
 * not check that the channel is on; `state().admit` does that.
 */
export async function runTurn(
    request: TurnRequest,
    options: TurnOptions = {},
): Promise<TurnResult> {
    const { channel } = request;
    const { id, name, principalId = id } = request.speaker ?? {};
    // Each hook gets its own copy, so that no hook can change whom the next hook serves.
    const scope = (): TurnScope => ({ channel, speaker: { id, name, principalId } });
    const host = new HostCalls(
        {
            apiKey: () => answerWithKey(() => options.apiKey?.(scope())),
            fallbackKey: (call) =>
                answerWithKey(() => hookNamed(options.fallbackKeys, call.model)?.(scope())),
            mcpKey: (call) => answerWithKey(() => mcpKeyHook(options.mcpKeys, call)?.(scope())),
            proxyAuth(call) {
                const { server, model } = call as { server?: string; model?: string };
                return answerWithKey(() =>
                    options.proxyAuth?.({ ...scope(), server, ...(model && { model }) }),
                );
            },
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
        followReply(options),
    );
    // The turn may wait, and the caller may use the same objects for its next turn meanwhile.
    const { speaker, attachments, context } = request;
    const copy = {
        ...request,
        speaker: speaker && { ...speaker },
        attachments: Array.isArray(attachments) ? attachments.map(inBase64) : attachments,
        context: Array.isArray(context) ? [...context] : context,
        ...(options.onReply && { stream: true }),
    };
    const { config } = options;
    const rts = { ...options, config: typeof config === "object" ? { ...config } : config };
    return inChannelOrder(channel, options, () => send(copy, rts, host));
}
