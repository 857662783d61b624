// How many calls one run may make, whosever the tools are.
import type { AgentSessionEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { RtsError } from "../client/error.ts";
import type { ResearchLimits } from "./options.ts";

export function limitToolCalls(pi: ExtensionAPI, { maxToolCalls }: ResearchLimits): void {
    const reason = `All ${maxToolCalls} tool calls are used. Write your report with what you have.`;
    let calls = 0;
    pi.on("tool_call", () => (++calls > maxToolCalls ? { block: true, reason } : undefined));
}

/** A listener for the session. Pi announces each request before it makes it. */
export function limitModelCalls(
    stop: AbortController,
    { maxModelCalls }: ResearchLimits,
): (event: AgentSessionEvent) => void {
    const message = `the worker had no report after ${maxModelCalls} model calls`;
    let calls = 0;
    return ({ type }) => {
        if (type !== "turn_start" && type !== "compaction_start") return;
        if (++calls > maxModelCalls) stop.abort(new RtsError({ code: "call_limit", message }));
    };
}
