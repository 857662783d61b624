// A guest's research task, run by Pi in the host's process: the task and every page are hostile.
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { RtsError } from "../client/error.ts";
import { untilAborted } from "../client/signal.ts";
import { cutWithNote } from "../text/break.ts";
import { scrubDiagnostic } from "../text/scrub.ts";
import { limitModelCalls } from "./budget.ts";
import {
    checkOptions,
    limitsOf,
    type ResearchLimits,
    type SandboxResearchOptions,
} from "./options.ts";
import { closeSession, openSession, startTools } from "./session.ts";
import { webTools } from "./web-tools.ts";

const MAX_REPORT_CHARS = 20_000;

/** Only the last answer counts: words from before a failure would pass for a whole report. */
function reportOf({ messages }: AgentSession): string {
    const last = messages.findLast((message) => message.role === "assistant");
    if (last?.stopReason === "error" || last?.stopReason === "aborted") {
        const message = `the model failed: ${scrubDiagnostic(last.errorMessage ?? last.stopReason)}`;
        throw new RtsError({ code: "upstream", message });
    }
    const parts = last?.content.map((part) => (part.type === "text" ? part.text : "")) ?? [];
    const report = parts.join("").trim();
    if (!report) throw new RtsError({ code: "worker_failed", message: "the report is empty" });
    return cutWithNote(report, MAX_REPORT_CHARS);
}

export class SandboxResearchWorker {
    readonly options: SandboxResearchOptions;
    readonly #limits: ResearchLimits;

    constructor(options: SandboxResearchOptions) {
        checkOptions(options);
        this.options = options;
        this.#limits = limitsOf(options);
    }

    /** Gives the report, or rejects with an RtsError. Runs share nothing, and may overlap. */
    run(task: string, signal?: AbortSignal): Promise<string> {
        const run = () => this.#runUntil(task, signal);
        return this.options.scope ? this.options.scope(run) : run();
    }

    async #runUntil(task: string, signal: AbortSignal | undefined): Promise<string> {
        const message = this.options.aborted ?? "the worker ran out of time";
        const stop = new AbortController();
        const cancel = () => stop.abort(new RtsError({ code: "cancelled", message }));
        if (signal?.aborted) cancel();
        signal?.addEventListener("abort", cancel);
        try {
            return await untilAborted(stop.signal, () => this.#research(task, stop));
        } finally {
            signal?.removeEventListener("abort", cancel);
            stop.abort();
        }
    }

    /** Closes the session only once Pi has stopped, since a closed one has no listeners to stop it. */
    async #research(task: string, stop: AbortController): Promise<string> {
        const { signal } = stop;
        const tools = this.options.tools ?? webTools(this.options, this.#limits, signal);
        const session = await openSession(this.options, tools, this.#limits);
        try {
            await startTools(session, tools, this.options);
            signal.throwIfAborted();
            session.subscribe(limitModelCalls(stop, this.#limits));
            // Pi forgets an abort that comes while it prepares a run, so each event repeats it.
            session.subscribe(() => void (signal.aborted && session.abort()));
            signal.addEventListener("abort", () => void session.abort());
            // A task that starts with "/" would otherwise run an extension's command.
            await session.prompt(task, { expandPromptTemplates: false });
            return reportOf(session);
        } finally {
            await closeSession(session);
        }
    }
}
