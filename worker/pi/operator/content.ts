// Loads the operator's content.ts. It is trusted code, but may be mistaken.

import fs from "node:fs";
import { dirname, resolve } from "node:path";
import type { InlineExtension } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { PiTurnContext } from "../current.ts";
import { CONTENT_FILE } from "../places.ts";
import { checked, ToolName, ToolSpec } from "../protocol.ts";
import { messageOf } from "../text.ts";
import type { PiWorkerToolSpec } from "../tools/host.ts";
import { shareModules } from "./modules.ts";

/** What `workerContent(profile)` gives; see share/doc/pi-worker.md. */
export interface PiWorkerContent {
    /** By default the profile's model, through Pi's own Anthropic provider. */
    model?: { provider: string; id: string };
    /** Paragraphs of the system prompt. */
    prompt?: readonly string[];
    /** A folder of `<skill>/SKILL.md`; absolute, or relative to content.ts. */
    skillsDir?: string;
    /** What the model is told of the host's tools. */
    brokerTools?: readonly PiWorkerToolSpec[];
    /** Which tools of `extensions` the model may call. */
    toolNames?: readonly string[];
    extensions?: (turn: () => PiTurnContext) => InlineExtension[];
}

const Content = Type.Object({
    model: Type.Optional(Type.Object({ provider: Type.String(), id: Type.String() })),
    prompt: Type.Optional(Type.Array(Type.String())),
    skillsDir: Type.Optional(Type.String()),
    brokerTools: Type.Optional(Type.Array(ToolSpec)),
    toolNames: Type.Optional(Type.Array(ToolName)),
    extensions: Type.Optional(Type.Function([], Type.Unknown())),
});

export async function loadContent(profile: string): Promise<PiWorkerContent> {
    const dir = dirname(CONTENT_FILE);
    if (!fs.existsSync(dir) || fs.readdirSync(dir).length === 0) return {};
    try {
        shareModules();
        const { workerContent } = await import(CONTENT_FILE);
        if (typeof workerContent !== "function") throw new Error("it exports no workerContent");
        const content: PiWorkerContent = await workerContent(profile);
        checked(Content, content, "what workerContent gave");
        return { ...content, skillsDir: content.skillsDir && resolve(dir, content.skillsDir) };
    } catch (error) {
        const cause = error instanceof AggregateError ? error.errors[0] : error;
        throw new Error(`${CONTENT_FILE} cannot be used: ${messageOf(cause)}`);
    }
}
