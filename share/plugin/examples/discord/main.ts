// DISCORD_TOKEN=... DISCORD_OWNER_ID=... RTS_CONFIG=config.json bun main.ts
import { Client, GatewayIntentBits } from "discord.js";
import { checkInstallation } from "rts-plugin/client";
import { serveGuests } from "./bot.ts";

const { DISCORD_TOKEN: token, DISCORD_OWNER_ID: ownerId } = process.env;
if (!token || !ownerId) throw new Error("set DISCORD_TOKEN and DISCORD_OWNER_ID");
delete process.env.DISCORD_TOKEN; // the rts programs have no use for it
checkInstallation();

const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
const client = new Client({ intents: [Guilds, GuildMessages, MessageContent] });
serveGuests(client, ownerId, {
    // Answers for {"name":"clock","description":"The time in UTC","host":true} in the config.
    tools: { clock: () => new Date().toISOString() },
});
await client.login(token);
