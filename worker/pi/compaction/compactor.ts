// Applies the tiers to Pi's session, asks the host's compactor, and reports what happened.

import type { AgentMessage } from "@earendil-works/pi-agent-core";
import {
    type AgentSession,
    type AgentSessionEvent,
    type CompactionResult,
    DEFAULT_COMPACTION_SETTINGS,
    estimateTokens,
    type SessionBeforeCompactEvent,
    type SessionBeforeCompactResult,
} from "@earendil-works/pi-coding-agent";
import { KEPT_CONTEXT_MESSAGES, MAX_CONTEXT_MESSAGES, MAX_ERROR_CHARS } from "../bounds.ts";
import { ask, send } from "../broker.ts";
import { log } from "../log.ts";
import { currentPrompt } from "../privacy/requests.ts";
import { CompactionAnswer } from "../protocol.ts";
import { cut, messageOf } from "../text.ts";
import { sanitize } from "./request.ts";
import {
    bypassReason,
    isByHost,
    type LatestCompaction,
    latestCompaction,
    threshold,
} from "./tiers.ts";

type CompactionEnd = Extract<AgentSessionEvent, { type: "compaction_end" }>;

export class Compactor {
    /** Settles, never with an error, when every report so far has been sent. */
    reported: Promise<unknown> = Promise.resolve();

    /** `engine` names the host's compactor, if it has one. */
    constructor(
        private readonly session: AgentSession,
        private readonly engine: string | undefined,
    ) {
        // Pi asks for its settings before each decision, and has no hook for the threshold.
        session.settingsManager.getCompactionSettings = () => this.settings();
        session.subscribe((event) => {
            if (event.type === "compaction_end") this.reportEnd(event);
        });
    }

    /** For session_before_compact. Pi would go on after an error, with all that is private. */
    async beforeCompact(event: SessionBeforeCompactEvent): Promise<SessionBeforeCompactResult> {
        try {
            const request = sanitize(event, this.session.sessionManager.buildSessionProjection());
            return { compaction: await this.askHost(request, event) };
        } catch (error) {
            log("error", "compaction cancelled", { error: messageOf(error) });
            return { cancel: true };
        }
    }

    private settings(): typeof DEFAULT_COMPACTION_SETTINGS {
        const defaults = DEFAULT_COMPACTION_SETTINGS;
        const messages = this.conversation();
        if (messages.length <= MAX_CONTEXT_MESSAGES)
            return { ...defaults, reserveTokens: this.window() - this.nextCompactionAt() };
        // Short lines of chat reach the broker's limit on messages long before any tier.
        const recent = tokensIn(messages.slice(-KEPT_CONTEXT_MESSAGES));
        const keepRecentTokens = Math.min(recent, defaults.keepRecentTokens);
        return { ...defaults, reserveTokens: this.window(), keepRecentTokens };
    }

    private conversation(): AgentMessage[] {
        const { messages } = this.session.sessionManager.buildSessionContext();
        return messages.filter(({ role }) => role !== "system");
    }

    private window(): number {
        return this.session.model?.contextWindow ?? 0;
    }

    private nextCompactionAt(): number {
        return threshold(this.window() - DEFAULT_COMPACTION_SETTINGS.reserveTokens, this.latest());
    }

    private latest(): LatestCompaction | undefined {
        const estimate = () => tokensIn([currentPrompt(this.session), ...this.conversation()]);
        return latestCompaction(this.session.sessionManager.getBranch(), this.engine, estimate);
    }

    /** The host's compaction, or undefined for Pi's own summary. */
    private async askHost(
        request: object,
        { preparation, signal }: SessionBeforeCompactEvent,
    ): Promise<CompactionResult | undefined> {
        if (this.engine === undefined) return undefined;
        const { tokensBefore, firstKeptEntryId } = preparation;
        const reason = bypassReason(tokensBefore, this.latest());
        if (reason !== undefined) {
            this.report("compaction bypasses the host", { type: "bypass", reason, tokensBefore });
            return undefined;
        }
        const answer = await ask(CompactionAnswer, "/compaction/compact", request, signal).catch(
            (error) => ({ ok: false as const, fallback: messageOf(error) }),
        );
        if (!answer.ok) {
            log("warn", "compaction falls back to Pi", { fallback: answer.fallback });
            return undefined;
        }
        const details = { ...answer.compaction.details, engine: this.engine };
        return { ...answer.compaction, firstKeptEntryId, details };
    }

    private reportEnd({ reason, aborted, willRetry, result, errorMessage }: CompactionEnd): void {
        const end = { type: "end", reason, aborted, willRetry };
        if (!result) {
            const error = errorMessage && cut(errorMessage, MAX_ERROR_CHARS);
            this.report("compaction failed", { ...end, error });
            return;
        }
        this.report("compacted", {
            ...end,
            engine: isByHost(result.details, this.engine) ? "extension" : "pi",
            tokensBefore: result.tokensBefore,
            tokensAfter: result.estimatedTokensAfter,
            contextAfter: this.latest()?.leftTokens,
            nextCompactionAt: this.nextCompactionAt(),
        });
    }

    private report(msg: string, report: object): void {
        log("info", msg, report);
        this.reported = this.reported
            .then(() => send("/compaction/report", report))
            .catch((error) => log("warn", "a report was lost", { error: messageOf(error) }));
    }
}

function tokensIn(messages: readonly AgentMessage[]): number {
    return messages.reduce((sum, message) => sum + estimateTokens(message), 0);
}
