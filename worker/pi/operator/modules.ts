// Lets the operator's code import the worker's own copies of Pi and TypeBox, with no node_modules
// of its own. A second copy of Pi would have a second registry of providers.

// What Pi's own loader gives an extension for pi-ai. Pi's package does not export it.
const piAi = () =>
    import(
        "../node_modules/@earendil-works/pi-coding-agent/dist/core/extensions/pi-ai-extension-view.js"
    );

const api = () => import("../api.ts");

const MODULES: Record<string, () => Promise<object>> = {
    "rts-pi-worker": api,
    // Content that was written for the first needs no change, even after a search and replace.
    "pi-roundtable-sandbox": api,
    "rts-plugin": api,
    "@earendil-works/pi-coding-agent": () => import("@earendil-works/pi-coding-agent"),
    "@earendil-works/pi-agent-core": () => import("@earendil-works/pi-agent-core"),
    "@earendil-works/pi-ai": piAi,
    "@earendil-works/pi-ai/compat": piAi,
    "@earendil-works/pi-tui": () => import("@earendil-works/pi-tui"),
    typebox: () => import("typebox"),
    "typebox/compile": () => import("typebox/compile"),
    "typebox/value": () => import("typebox/value"),
};

export function shareModules(): void {
    Bun.plugin({
        name: "rts-pi-worker",
        setup(build) {
            for (const [name, load] of Object.entries(MODULES))
                build.module(name, async () => ({
                    loader: "object",
                    exports: { ...(await load()) },
                }));
        },
    });
}
