export class AgentRunError extends Error {}
export class DelegationError extends Error {}
export const serviceKey = (id) => Object.freeze({ id });
export const PRECHECKS = serviceKey("roundtable.prechecks");

export function definePlugin(plugin) {
    if (!plugin.name || typeof plugin.setup !== "function") throw new Error("not a plugin");
    return plugin;
}
