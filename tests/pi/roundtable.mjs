// A scripted pi-roundtable: its scope for reply files, and one tool contribution that uses it.
import { AsyncLocalStorage } from "node:async_hooks";
import { Type } from "typebox";

const scope = new AsyncLocalStorage();

export async function withReplyFiles(_enabled, run) {
    const files = [];
    return { ...(await scope.run(files, run)), files };
}

const factory = (context) => (pi) =>
    pi.registerTool({
        name: "draw",
        label: "Draw",
        description: "Draws a map.",
        parameters: Type.Object({}),
        async execute(_id, { scale }) {
            scope
                .getStore()
                .push({ name: "map.svg", data: Buffer.from(`${context.paper} ${scale}`) });
            return { content: [{ type: "text", text: "Drawn." }], details: {} };
        },
    });

export const drawing = { session: { snapshot: () => ({ factory }) } };
