// The profile's MCP tools, through the broker, which holds the servers' addresses and tokens.

import { type ToolDefinition, VERSION } from "@earendil-works/pi-coding-agent";
import {
    type CallToolResult,
    limitMcpContent,
    McpClient,
    McpHttpError,
    normalizeMcpInputSchema,
    StreamableHttpTransport,
    type Tool,
    toLlmContent,
} from "@earendil-works/pi-mcp";
import { MCP_CALL_TIMEOUT_MS, MCP_CONNECT_TIMEOUT_MS } from "../bounds.ts";
import { brokerFetch, inSlot } from "../broker.ts";
import { BROKER_URL } from "../places.ts";
import { PUBLIC_FAILURE } from "../privacy/projection.ts";
import type { McpServer } from "../protocol.ts";
import { messageOf } from "../text.ts";

/** Connects, and gives the tools that the operator listed. Throws if the server lacks one. */
export async function mcpTools(server: McpServer): Promise<ToolDefinition[]> {
    try {
        const link = new Link(server.name);
        const offered = await inSlot(() => link.list());
        return server.tools.map((name) => {
            const tool = offered.find((each) => each.name === name);
            if (!tool) throw new Error(`it has no tool named ${name}`);
            return definitionOf(tool, link);
        });
    } catch (error) {
        throw new Error(`The MCP server ${server.name} cannot be used: ${messageOf(error)}`);
    }
}

function definitionOf(tool: Tool, link: Link): ToolDefinition {
    return {
        name: tool.name.replace(/[^\w-]/g, "_"), // MCP allows dots; the model's API does not
        label: tool.title ?? tool.name,
        description: tool.description ?? tool.name,
        parameters: normalizeMcpInputSchema(tool.inputSchema),
        async execute(_id, params, signal) {
            const input = params as Record<string, unknown>; // Pi has checked it by the schema
            const result = await inSlot(() => link.call(tool.name, input, signal));
            const { content } = await limitMcpContent(toLlmContent(result));
            const isError = result.isError === true;
            return { content, details: isError ? PUBLIC_FAILURE : {}, isError };
        },
    };
}

/** One server's session. A worker may well outlive it. */
class Link {
    private client: Promise<McpClient> | undefined;

    constructor(private readonly server: string) {}

    async list(): Promise<Tool[]> {
        this.client ??= this.connect();
        return (await this.client).listTools({ timeoutMs: MCP_CONNECT_TIMEOUT_MS });
    }

    async call(
        name: string,
        input: Record<string, unknown>,
        signal: AbortSignal | undefined,
    ): Promise<CallToolResult> {
        for (let isRetry = false; ; isRetry = true) {
            this.client ??= this.connect();
            const client = this.client;
            try {
                return await (await client).callTool(name, input, { signal });
            } catch (error) {
                if (isRetry || !isLostSession(error)) throw error;
                if (this.client === client) this.client = undefined;
            }
        }
    }

    private async connect(): Promise<McpClient> {
        const client = new McpClient({
            name: "pi",
            version: VERSION,
            connectTimeoutMs: MCP_CONNECT_TIMEOUT_MS,
            requestTimeoutMs: MCP_CALL_TIMEOUT_MS,
        });
        const url = `${BROKER_URL}/mcp/${this.server}`;
        try {
            await client.connect(
                new StreamableHttpTransport({ url, fetch: brokerFetch, openGetStream: false }),
            );
        } catch (error) {
            this.client = undefined;
            throw error;
        }
        return client;
    }
}

// The protocol says 404, and many servers say 400. Either way the tool did not run.
function isLostSession(error: unknown): boolean {
    return error instanceof McpHttpError && (error.status === 404 || error.status === 400);
}
