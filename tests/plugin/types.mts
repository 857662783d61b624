// Compiled against the installed package: the original's types are there, and its configs fit.
import { type HostTool, precheckScriptRunner, sandbox } from "rts-plugin";
import { createFsTools, createShellTool, type Tool } from "rts-plugin/client";

export type {
    BrokerListener,
    BrokerOptions,
    ContainerDriver,
    ContainerSpec,
    HostToolContext,
    McpServer,
    PiAttachmentOptions,
    PiCompaction,
    PiCompactor,
    PiCompactRequest,
    PiContainerStatus,
    PiHostContext,
    PiMcpServer,
    PiProfile,
    PiSandboxRuntimeOptions,
    PiSandboxTurn,
    PiSandboxTurnResult,
    PiThinkingLevel,
    PiToolResponse,
    PrecheckContainerDriver,
    PrecheckMcpServer,
    PrecheckScriptRunnerOptions,
    PrecheckWorkerInput,
    ResearchTools,
    SafeFetchOptions,
    SafeFetchResult,
    SandboxClaimOptions,
    SandboxCredentialScope,
    SandboxOptions,
    SandboxReply,
    SandboxResearchOptions,
    SandboxRuntimeOptions,
    SandboxService,
    SandboxSpeaker,
    SandboxTurn,
    ToolSpec,
} from "rts-plugin";

const keys = new Map<string, string>();
const spec = { name: "clock", description: "The time", parameters: { type: "object" } };
const clock: HostTool = { ...spec, run: (_input, { speaker }) => speaker.principalId };

sandbox({
    model: "m",
    modelUrl: "https://example.com/v1/chat/completions",
    initialChannels: ["discord:1"],
    apiKey: ({ speaker }) => keys.get(speaker.principalId),
    tools: [clock, { ...spec, run: async (input, { signal }) => `${input.a} ${signal.aborted}` }],
    mcp: [{ name: "wiki", url: "https://example.com/mcp", apiKey: () => "key", tools: [spec] }],
    callTimeoutMs: 1000,
    shell: { allowRegex: [/^ls$/] },
    approve: ({ name, speaker }) => name === "shell" && keys.has(speaker.principalId),
});

export const tools: Tool<unknown>[] = [
    ...createFsTools(".", { needsApproval: { edit_file: ({ path }) => !path.startsWith("src/") } }),
    createShellTool(".", { allow: ["ls", /^pwd$/, { command: "cat", args: (rest) => !rest }] }),
];

// @ts-expect-error The guests' tools have types too.
sandbox({ files: { needsApproval: true } });

precheckScriptRunner({ grant: ({ channel }) => [{ name: channel, url: "", tools: [] }] });

// @ts-expect-error A key is never a string, and the types are not `any`.
sandbox({ apiKey: "sk-pasted" });
