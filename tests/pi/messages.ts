// Builders of Pi's messages and session entries, for the tables.

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] });
export const assistant = (...content) => ({ role: "assistant", content });
export const call = (id, name, secret = "") => ({
    type: "toolCall",
    id,
    name,
    arguments: { secret },
});
export const result = (id, name, text, details) => ({
    role: "toolResult",
    toolCallId: id,
    toolName: name,
    content: [{ type: "text", text }],
    details,
    isError: false,
});
export const exchange = (id, name, details) => [
    assistant(call(id, name, `SECRET-argument`)),
    result(id, name, "SECRET-result", details),
];
export const record = (reader, privateMemory) => ({
    type: "custom",
    customType: "roundtable-memory-turn",
    data: { reader, privateMemory },
});
export const entries = (...items) =>
    items.flat().map((item) => (item.role ? { type: "message", message: item } : item));
