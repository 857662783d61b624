// Streams a reply's text to the host as it is written. The turn never depends on it.

import { MAX_PROGRESS_CHARS } from "./bounds.ts";
import { send } from "./broker.ts";
import { cut } from "./text.ts";

export class Progress {
    /** Settles, never with an error, when all the text so far has been sent or given up. */
    sent: Promise<void> = Promise.resolve();
    private pending = "";
    private separator = "";
    private hasText = false;
    private failed = false;

    constructor(private readonly turnId: string) {}

    /** What comes next belongs to another message of the same turn. */
    newMessage(): void {
        this.separator = this.hasText ? "\n\n" : "";
    }

    add(text: string): void {
        if (!text || this.failed) return;
        const isScheduled = this.pending !== "";
        this.pending += this.separator + text;
        this.separator = "";
        this.hasText = true;
        if (!isScheduled) this.sent = this.sent.then(() => this.drain());
    }

    // One request at a time keeps the order; what arrives meanwhile goes in the next. After a
    // failure nothing more is sent, so the host never shows a text with a hole in it.
    private async drain(): Promise<void> {
        while (this.pending && !this.failed) {
            const text = cut(this.pending, MAX_PROGRESS_CHARS);
            this.pending = this.pending.slice(text.length);
            await send("/worker/progress", { turnId: this.turnId, text }).catch(() => {
                this.failed = true;
            });
        }
    }
}
