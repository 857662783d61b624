// A persona, a skill, and a tool that runs in the sandbox and returns a file. To use them, set
// pi.content to a copy of this folder. share/doc/pi-worker.md has the rest.

import type { ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { attachFile, type PiTurnContext, type PiWorkerContent, toolText } from "rts-pi-worker";
import { Type } from "typebox";

export function workerContent(profile: string): PiWorkerContent {
    return {
        prompt: [`You run the games at the table called "${profile}". Be brief and fair.`],
        skillsDir: "skills",
        toolNames: ["roll_dice"],
        extensions: (turn) => [{ name: "dice", factory: dice(turn) }],
    };
}

function dice(turn: () => PiTurnContext): ExtensionFactory {
    return (pi) => {
        pi.registerTool({
            name: "roll_dice",
            label: "Roll dice",
            description: "Roll dice for the speaker. The single rolls are attached to your reply.",
            parameters: Type.Object({
                count: Type.Integer({ minimum: 1, maximum: 100 }),
                sides: Type.Integer({ minimum: 2, maximum: 1000 }),
            }),
            async execute(_id, { count, sides }) {
                const roll = () => 1 + Math.floor(Math.random() * sides);
                const rolls = Array.from({ length: count }, roll);
                attachFile(turn(), {
                    name: "rolls.txt",
                    data: Buffer.from(`${rolls.join(" ")}\n`),
                });
                return toolText(`${turn().authorName} rolled ${rolls.reduce((a, b) => a + b)}.`);
            },
        });
    };
}
