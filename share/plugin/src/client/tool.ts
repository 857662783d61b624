// A tool for anybody's agent loop. Its input is a model's; its context is the loop's.
import { scrubDiagnostic } from "../text/scrub.ts";
import { type ProgramOptions, warn } from "./config.ts";
import { cancelled, messageOf, RtsError } from "./error.ts";
import type { Awaitable } from "./host-calls.ts";
import { untilAborted } from "./signal.ts";

export type ToolInput = Record<string, unknown>;

export interface ApprovalRequest {
    /** The tool's. */
    name: string;
    /** A model's: escape it before you show it to a person. */
    input: ToolInput;
    /** Aborts when the answer is no longer wanted. */
    signal: AbortSignal;
}

export interface ToolOptions extends ProgramOptions {
    /** Asked about each call that needs approval. Only `true` lets it run. */
    approve?: ((request: ApprovalRequest) => Awaitable<boolean>) | undefined;
}

export interface CallContext {
    signal?: AbortSignal | undefined;
    /** `true` if a person has approved this very call. */
    approved?: boolean | undefined;
    /** Whose checkpoints a write goes to; by default "default". */
    sessionId?: string | undefined;
    /** The turn that a write belongs to; by default 0. */
    turn?: number | string | undefined;
}

export interface ToolDescription {
    name: string;
    description: string;
    /** A JSON Schema. */
    parameters: object;
}

/** Both functions reject with an RtsError whose message may be shown to the model. */
export interface Tool<Result> extends ToolDescription {
    execute(input: unknown, context?: CallContext): Promise<Result>;
    /** For a loop that pauses to ask. It runs nothing, and rejects a call not worth asking about. */
    needsApproval(input: unknown, context?: CallContext): Promise<boolean>;
}

/** One call, with its input fixed, so that what is judged and approved is what runs. */
export interface Call<Result> {
    input: ToolInput;
    needsApproval: boolean;
    run(): Promise<Result>;
}

export const TOOL_OPTIONS = ["approve", "binDir", "user", "onWarning"];

/** The codes of exit status 1, whose messages the programs word for a model. */
const MODEL_CODES = `approval_required bad_request busy cancelled not_found quota refused
    resource_limit timeout too_large unsafe_url upstream`.split(/\s+/);

/** Any other failure may quote a path or a key, so its words go to the operator alone. */
export function forModel(error: unknown, tool: string, options: ProgramOptions): RtsError {
    const code = error instanceof RtsError ? error.code : "system";
    if (error instanceof RtsError && MODEL_CODES.includes(code)) return error;
    warn(options, `${tool} failed: ${scrubDiagnostic(messageOf(error))}`);
    return new RtsError({ code, message: `${tool} failed on the host` }, {}, { cause: error });
}

export async function isApproved<Request extends ApprovalRequest>(
    request: Request,
    options: ProgramOptions & { approve?: ((request: Request) => unknown) | undefined },
): Promise<boolean> {
    const { name, signal } = request;
    try {
        return (await untilAborted(signal, () => options.approve?.(request))) === true;
    } catch (error) {
        if (signal.aborted) throw cancelled();
        warn(options, `approve failed, so ${name} is denied: ${scrubDiagnostic(messageOf(error))}`);
        return false;
    }
}

async function demandApproval(request: ApprovalRequest, options: ToolOptions): Promise<void> {
    const { name } = request;
    if (!options.approve)
        throw new RtsError({ code: "approval_required", message: `${name} needs approval` });
    if (await isApproved(request, options)) return;
    const message = `this call of ${name} was not approved`;
    throw new RtsError({ code: "refused", reason: "not_approved", message });
}

function snapshot(input: unknown = {}): ToolInput {
    if (typeof input !== "object" || input === null || Array.isArray(input))
        throw new RtsError({ code: "bad_request", message: "the arguments must be an object" });
    return JSON.parse(JSON.stringify(input));
}

/** `prepare` applies the rules, so a call that they refuse is never offered for approval. */
export function defineTool<Result>(
    { name, description, parameters }: ToolDescription,
    options: ToolOptions,
    prepare: (input: ToolInput, context: CallContext) => Promise<Call<Result>>,
): Tool<Result> {
    const plan = async (input: unknown, context: CallContext) => {
        const fixed = snapshot(input);
        return untilAborted(context.signal, () => prepare(fixed, context));
    };
    async function execute(input: unknown, context: CallContext): Promise<Result> {
        const { signal = new AbortController().signal } = context;
        const call = await plan(input, context);
        if (call.needsApproval && context.approved !== true)
            await demandApproval({ name, input: snapshot(call.input), signal }, options);
        return call.run();
    }
    function failure({ signal }: CallContext, error: unknown): never {
        throw signal?.aborted && error === signal.reason
            ? cancelled()
            : forModel(error, name, options);
    }
    return {
        name,
        description,
        parameters,
        execute: (input, context = {}) =>
            execute(input, context).catch((error) => failure(context, error)),
        needsApproval: (input, context = {}) =>
            plan(input, context).then(
                (call) => call.needsApproval,
                (error) => failure(context, error),
            ),
    };
}

/** What a program that reads no config is run with. */
export function programOptions({ binDir, user, onWarning }: ProgramOptions): ProgramOptions {
    return { binDir, user, onWarning };
}
