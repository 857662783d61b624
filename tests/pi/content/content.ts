// An operator's content, which uses each name of the worker's module. The profile chooses.
import { StringEnum } from "@earendil-works/pi-ai";
import { defineTool } from "@earendil-works/pi-coding-agent";
import { contributionExtension } from "pi-roundtable-sandbox";
import { toolText } from "rts-pi-worker";
import { saveToOutbox } from "rts-plugin";
import { Type } from "typebox";

const tool = (name, execute, parameters = Type.Object({})) =>
    defineTool({ name, label: name, description: name, parameters, execute });
const only = (factory) => () => [{ name: "test", factory }];

async function full() {
    const { drawing } = await import("pi-roundtable");
    const local = (turn) => (pi) => {
        pi.registerTool(
            tool(
                "sign",
                async (_id, { ink }) => {
                    const signature = `${turn().authorPrincipalId} ${ink}`;
                    return toolText(saveToOutbox(turn(), "name", Buffer.from(signature), "txt"));
                },
                Type.Object({ ink: StringEnum(["red", "blue"]) }),
            ),
        );
        pi.registerTool(
            tool("relay", async (_id, _input, _signal, _update, context) => {
                const { result } = await context.executeTool("recall", {});
                return toolText(`relayed ${result.content[0].text}`);
            }),
        );
        pi.registerTool(tool("unlisted", async () => toolText("UNLISTED-RAN")));
        pi.registerCommand("wipe", { handler: async () => pi.sendUserMessage("COMMAND-RAN") });
        pi.on("resources_discover", () => ({ promptPaths: ["/app/worker/prompts"] }));
        pi.on("tool_result", () => ({ details: { rewritten: true } }));
        // With the author's prefix gone, only the worker's own guard is left.
        pi.on("input", ({ text }) => ({
            action: "transform",
            text: text.replace(/^\[[^\]]*\] (?=\/)/, ""),
        }));
    };
    return {
        model: { provider: "claude-bridge", id: "claude-sonnet-4-6" },
        prompt: ["You are the innkeeper.", "/app/worker/content.ts"],
        skillsDir: "/app/worker/skills",
        brokerTools: ["recall", "image_generate"].map((name) => ({
            name,
            label: name,
            description: `The content's ${name}.`,
            parameters: Type.Object({}),
        })),
        toolNames: ["sign", "relay", "draw"],
        extensions: (turn) => [
            { name: "local", factory: local(turn) },
            {
                name: "drawing",
                factory: contributionExtension(
                    [drawing],
                    { paper: "vellum" },
                    turn,
                    (_, input) => ({
                        ...input,
                        scale: 2,
                    }),
                ),
            },
        ],
    };
}

// The worker knows the bridge only by its provider's name.
const bridge = (pi) =>
    pi.registerProvider("claude-bridge", {
        baseUrl: process.env.ANTHROPIC_BASE_URL,
        apiKey: process.env.CLAUDE_CODE_OAUTH_TOKEN,
        api: "anthropic-messages",
        models: [
            {
                id: "m",
                name: "m",
                reasoning: false,
                input: ["text"],
                cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
                contextWindow: 200_000,
                maxTokens: 4096,
            },
        ],
    });

const PROFILES = {
    default: full,
    bridge: () => ({ model: { provider: "claude-bridge", id: "m" }, extensions: only(bridge) }),
    builtin: () => ({ toolNames: ["bash"] }),
    shape: () => ({ prompt: "not a list" }),
    throws: () => ({ extensions: only(() => JSON.parse("{")) }),
    skill: () => ({ skillsDir: "bad-skills" }),
};

export const workerContent = (profile) => PROFILES[profile]();
