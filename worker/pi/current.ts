// The turn that is running. Turns never overlap.

/** What an operator's extension may know of the turn. The host vouches for the author. */
export interface PiTurnContext {
    authorId: string;
    authorName: string;
    authorPrincipalId?: string;
    /** A directory whose files are sent with the reply. */
    outbox: string;
    /** The host's prompt block for this author. */
    memory: string;
    memoryVisibility?: "shared" | "private";
}

const IDLE: PiTurnContext = Object.freeze({ authorId: "", authorName: "", outbox: "", memory: "" });
let current = IDLE;

/** Between turns, every field is empty. */
export function currentTurn(): PiTurnContext {
    return current;
}

/** Whose private exchanges may be shown now. Between turns, nobody's. */
export function currentReader(): string | undefined {
    return current.authorPrincipalId || current.authorId || undefined;
}

export async function during<T>(turn: PiTurnContext, run: () => Promise<T>): Promise<T> {
    current = Object.freeze(turn);
    try {
        return await run();
    } finally {
        current = IDLE;
    }
}
