// What the tests with the real Pi share. They run only inside the private internet.
import { demandPrivateInternet, folder, MODEL_URL, modelRequests } from "./support.mjs";

demandPrivateInternet();

export const MODEL = "anthropic/claude-sonnet-4-6";

// A directory for Pi, whose one model is the scripted one.
export function agentDirWith(files = {}) {
    const anthropic = { baseUrl: MODEL_URL, apiKey: "not-a-key" };
    return folder({ "models.json": JSON.stringify({ providers: { anthropic } }), ...files });
}

export const bodies = () => modelRequests().map(({ text }) => JSON.parse(text));
export const toolsOffered = () => bodies()[0].tools.map(({ name }) => name);
export const systemPrompt = () => JSON.stringify(bodies()[0].system);

// Each tool result that the model has been shown, with "! " before a failure.
export function resultsShown() {
    const blocks = bodies()
        .at(-1)
        .messages.flatMap(({ content }) => content);
    return blocks
        .filter(({ type }) => type === "tool_result")
        .map(({ content, is_error }) => `${is_error ? "! " : ""}${content[0]?.text ?? content}`);
}
