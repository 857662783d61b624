// Tells a host that is too old to say who is speaking.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const HOST = "pi-roundtable";

/** The host exports neither its version nor its package.json. */
function hostVersion(): string | undefined {
    try {
        const entry = fileURLToPath(import.meta.resolve(HOST));
        for (let dir = dirname(entry); dir !== "/"; dir = dirname(dir)) {
            const path = join(dir, "package.json");
            const manifest = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
            if (manifest.name === HOST) return manifest.version;
        }
    } catch {
        // Bundled into one file, it has no package to be found.
    }
    return undefined;
}

/** Why no guest would be answered on this host, if that is so. */
export function hostProblem(): string | undefined {
    const version = hostVersion();
    if (!/^0\.[0-8]\./.test(version ?? "")) return undefined;
    return (
        `${HOST} ${version} gives its messages no speaker, so every message in a sandboxed ` +
        "channel will be dropped; upgrade it to 0.9 or later"
    );
}
