// Wakes the agent only on a wet day. The config must grant the tool:
//   "precheck": {"servers": [{"name": "wx", "url": "https://…/mcp", "tools": ["get-rain"]}]}

/**
 * @param {{mcp: {json(server: string, tool: string, args: object): Promise<any>}, today: string}} context
 * @returns {Promise<{wake: false, note: string} | {wake: true, context: string}>}
 */
export default async function rain({ mcp, today }) {
    const { mm } = await mcp.json("wx", "get-rain", { city: "Bergen" });
    if (mm < 1) return { wake: false, note: "Dry." };
    return { wake: true, context: `${mm} mm of rain are expected on ${today}.` };
}
