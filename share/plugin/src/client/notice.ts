// What a guest is told when there is no reply. Never a cause, a path or a model's words.
import { RtsError } from "./error.ts";

const UNITS = [
    ["day", 86_400_000],
    ["hour", 3_600_000],
    ["minute", 60_000],
] as const;

export const NO_REPLY_NOTICE = "Sorry, I could not come up with an answer to that.";

/** Rounded up, so that a guest who comes back on time is not refused again. */
function inWords(ms: number): string {
    const [unit, size] = UNITS.find(([, size]) => ms >= 2 * size) ?? ["second", 1000];
    return new Intl.RelativeTimeFormat("en").format(Math.max(1, Math.ceil(ms / size)), unit);
}

/** One line that is safe to post, for anything that a turn rejected with. */
export function failureNotice(error: unknown): string {
    const failure = error instanceof RtsError ? error : undefined;
    switch (failure?.code) {
        case "quota": {
            const wait = failure.retryAfterMs;
            return `The usage limit has been reached. Try again ${wait === undefined ? "later" : inWords(wait)}.`;
        }
        case "busy":
            return "I am too busy to answer that now. Try again in a moment.";
        case "too_large":
            return "That message is too long for me.";
        default:
            return "Sorry, that failed or was stopped.";
    }
}
