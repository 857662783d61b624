export const MODEL = { provider: "claude-bridge", id: "claude-sonnet-4-6" };
