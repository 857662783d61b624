// Keeps `details.privateTo` on a result while the operator's extensions handle it. One of them may
// replace the details, or call a private tool from within a tool of its own.

import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { isObject } from "../text.ts";
import { tagOf } from "./projection.ts";

/** The tag of a result that mixes several people's. No reader has this id. */
const NOBODY = "";

/** Two extensions, to be loaded before and after the operator's. */
export function tagKeepers(): { first: ExtensionFactory; last: ExtensionFactory } {
    const tags = new Map<string, unknown>();
    const note = (callId: string | undefined, tag: unknown): void => {
        if (callId === undefined || tag === undefined) return;
        tags.set(callId, tags.has(callId) && tags.get(callId) !== tag ? NOBODY : tag);
    };
    return {
        first: (pi) => {
            pi.on("tool_result", (event) => note(event.toolCallId, tagOf(event)));
        },
        last: (pi) => {
            pi.on("tool_result", (event) => {
                note(event.toolCallId, tagOf(event));
                const privateTo = tags.get(event.toolCallId);
                if (!tags.delete(event.toolCallId)) return undefined;
                note(event.parentToolCallId, privateTo);
                return { details: { ...(isObject(event.details) && event.details), privateTo } };
            });
        },
    };
}
