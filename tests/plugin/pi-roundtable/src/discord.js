import { serviceKey } from "./index.js";

export const DISCORD = serviceKey("roundtable.discord");
export class OwnerFacingError extends Error {}

export function ownerCommandModule(guard, handlers) {
    return {
        commands: () => [],
        async handle(interaction) {
            const { commandName, options } = interaction;
            const ours = handlers.owns(options.getSubcommandGroup(), options.getSubcommand(false));
            if (commandName !== guard.root || !ours) return false;
            if (await guard.allows(interaction)) {
                await interaction.deferReply();
                await guard.run(interaction, () => handlers.command(interaction));
            } else {
                await interaction.reply("Owners only.");
            }
            return true;
        },
    };
}
