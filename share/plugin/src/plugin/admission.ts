// Whether a message starts a turn, and with what text. rts-state admit decides.
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { InboundMessage } from "pi-roundtable";
import { runSync } from "../client/run-sync.ts";
import { type Admission, admitCommand } from "../client/state.ts";
import type { SandboxChannelStore } from "./channel-store.ts";

const NOBODY = 65534;

export type Channels = Pick<SandboxChannelStore, "has"> &
    Partial<Pick<SandboxChannelStore, "admit">>;

/** Whether a person wrote the message, in a guild, to the bot. */
export function isSandboxAddress(message: InboundMessage): boolean {
    if (message.authorIsBot || message.integration || message.isDirect) return false;
    return message.mentionsBot || message.repliesToBot;
}

/** For a host that keeps its channels elsewhere: a passing store in which only this one is on. */
function admitUnlisted(message: InboundMessage): Admission {
    // rts will not run as root, and any account can judge a message.
    const account = process.getuid?.() === 0 ? NOBODY : undefined;
    const dir = mkdtempSync(join(tmpdir(), "rts-admit-"));
    try {
        if (account) chownSync(dir, account, account);
        const config = {
            uid: account,
            gid: account,
            runRoot: join(dir, "run"),
            workspaceRoot: join(dir, "workspaces"),
            stateFile: join(dir, "on.json"),
            initialChannels: [message.channel],
        };
        return runSync(admitCommand(message), { config });
    } finally {
        rmSync(dir, { recursive: true, force: true });
    }
}

/** The text of the message's turn, or undefined if it gets none. */
export function admittedText(channels: Channels, message: InboundMessage): string | undefined {
    const admission = channels.admit?.(message) ?? admitUnlisted(message);
    return admission.route === "sandbox" ? admission.request.text : undefined;
}
