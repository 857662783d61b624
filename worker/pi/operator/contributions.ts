// Runs pi-roundtable's tool contributions, such as its drawing tools, as Pi tools. pi-roundtable is
// no part of the worker: it is the copy that the operator has installed beside content.ts.

import { dirname } from "node:path";
import type {
    AgentToolResult,
    ExtensionAPI,
    ExtensionFactory,
    ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { PiTurnContext } from "../current.ts";
import { attachFile, type ReplyFile } from "../outbox.ts";
import { CONTENT_FILE } from "../places.ts";

/** As much of pi-roundtable's ToolContribution as is used here. */
export interface ToolContribution<Context> {
    session: { snapshot(): { factory(context: Context): ExtensionFactory | null | undefined } };
}

/** pi-roundtable gathers what a tool gives to `attachFile` in a scope that only it can open. */
interface Core {
    withReplyFiles(
        enabled: boolean,
        run: () => Promise<{ ok: true; text: string }>,
    ): Promise<{ ok: boolean; error?: unknown; files?: readonly ReplyFile[] }>;
}

type Adapter = (name: string, input: Record<string, unknown>) => Record<string, unknown>;

/** An extension with the contributions' tools. `adapt` may rewrite a call's input. */
export function contributionExtension<Context>(
    contributions: readonly ToolContribution<Context>[],
    context: Context,
    turn: () => PiTurnContext,
    adapt: Adapter = (_name, input) => input,
): ExtensionFactory {
    return async (pi) => {
        const core: Core = await import(Bun.resolveSync("pi-roundtable", dirname(CONTENT_FILE)));
        const registerTool = (tool: ToolDefinition) =>
            pi.registerTool(attaching(tool, core, turn, adapt));
        const api: ExtensionAPI = Object.create(pi, { registerTool: { value: registerTool } });
        for (const { session } of contributions) await session.snapshot().factory(context)?.(api);
    };
}

function attaching(
    tool: ToolDefinition,
    core: Core,
    turn: () => PiTurnContext,
    adapt: Adapter,
): ToolDefinition {
    return {
        ...tool,
        async execute(id, params, ...rest) {
            const input = adapt(tool.name, params as Record<string, unknown>);
            let result: AgentToolResult<unknown> | undefined;
            const scope = await core.withReplyFiles(true, async () => {
                result = await tool.execute(id, input, ...rest);
                return { ok: true, text: "" };
            });
            if (!scope.ok || !result) throw scope.error ?? new Error("The tool gave no result.");
            for (const file of scope.files ?? []) attachFile(turn(), file);
            return result;
        },
    };
}
