// The budget of a run's calls, and the record of each, refused ones too. Arguments are a model's.
import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { RtsError } from "../src/client/error.ts";
import type { Tool } from "../src/client/tool.ts";

/** The `customType` of the records in Pi's session. The model never sees them. */
const RECORD_TYPE = "rts-docs-call";
/** The longest path that rts-fs takes. */
const MAX_RECORDED_CHARS = 2048;

type Outcome = { ok: true; text: string } | { ok: false; reason: string; text: string };

const recordable = (value: unknown) =>
    typeof value === "string" ? value.slice(0, MAX_RECORDED_CHARS) : undefined;

async function attempt(tool: Tool<string>, input: unknown, signal?: AbortSignal): Promise<Outcome> {
    try {
        return { ok: true, text: await tool.execute(input, { signal }) };
    } catch (error) {
        if (!(error instanceof RtsError)) throw error;
        return { ok: false, reason: error.reason ?? error.code, text: error.message };
    }
}

export class Calls {
    readonly #pi: ExtensionAPI;
    readonly #max: number;
    #used = 0;

    constructor(pi: ExtensionAPI, names: readonly string[], max: number) {
        this.#pi = pi;
        this.#max = max;
        // Not agent_start, which comes again with each retry within a run.
        pi.on("agent_settled", () => {
            this.#used = 0;
        });
        this.#watchForUnrun(names);
    }

    async run(
        tool: Tool<string>,
        input: unknown,
        signal?: AbortSignal,
    ): Promise<AgentToolResult<unknown>> {
        const started = performance.now();
        const spent = `All ${this.#max} reads for this message are used. Answer with what you have.`;
        const outcome: Outcome =
            ++this.#used > this.#max
                ? { ok: false, reason: "budget", text: spent }
                : await attempt(tool, input, signal);
        return {
            content: [{ type: "text", text: outcome.text }],
            details: this.#record(tool.name, input, outcome, performance.now() - started),
            isError: !outcome.ok,
        };
    }

    /** Pi itself turns away a call that does not fit its schema, or that an extension blocks. */
    #watchForUnrun(names: readonly string[]): void {
        const inputs = new Map<string, unknown>();
        this.#pi.on("tool_execution_start", ({ toolCallId, args }) => {
            inputs.set(toolCallId, args);
        });
        this.#pi.on("tool_execution_end", ({ toolCallId, toolName, durationMs }) => {
            const input = inputs.get(toolCallId);
            inputs.delete(toolCallId);
            if (durationMs !== undefined || !names.includes(toolName)) return;
            this.#used++;
            this.#record(toolName, input, { ok: false, reason: "not_run", text: "" }, 0);
        });
    }

    #record(name: string, input: unknown, outcome: Outcome, ms: number): object {
        const { root, path } = Object(input);
        const record = {
            version: 1,
            name,
            root: recordable(root),
            path: recordable(path),
            ok: outcome.ok,
            reason: outcome.ok ? undefined : outcome.reason,
            bytes: outcome.ok ? Buffer.byteLength(outcome.text) : 0,
            ms: Math.round(ms),
        };
        this.#pi.appendEntry(RECORD_TYPE, record);
        return record;
    }
}
