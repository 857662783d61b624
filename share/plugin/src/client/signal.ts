// Waiting for somebody else's code, which may ignore its signal.

/** What `work` gives, or the signal's reason as soon as it aborts. */
export async function untilAborted<T>(
    signal: AbortSignal | undefined,
    work: () => T | Promise<T>,
): Promise<T> {
    signal?.throwIfAborted();
    let abandon = () => {};
    const abandoned = new Promise<never>((_, reject) => {
        abandon = () => reject(signal?.reason);
    });
    signal?.addEventListener("abort", abandon);
    try {
        return await Promise.race([abandoned, (async () => work())()]);
    } finally {
        signal?.removeEventListener("abort", abandon);
    }
}
