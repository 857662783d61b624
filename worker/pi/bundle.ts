// Makes the directory that pi.workerDir names: bun bundle.ts DIR
//
// Pi's packages are 16,000 files. As a bundle they start in half the time, and are quick to copy.

import fs from "node:fs";
import { join, resolve } from "node:path";

const MODULES = join(import.meta.dir, "node_modules");
const PI = join(MODULES, "@earendil-works/pi-coding-agent");
/** Pi's image codec reads its WebAssembly from beside its own file, so it stays a package. */
const PHOTON = "@silvia-odwyer/photon-node";

const dir = resolve(Bun.argv[2] ?? "dist");
const { metafile } = await Bun.build({
    // Pi starts the second by that name, as a thread whose memory goes when the image is done.
    entrypoints: [join(import.meta.dir, "main.ts"), join(PI, "dist/utils/image-resize-worker.js")],
    outdir: join(dir, "lib"),
    naming: { entry: "[name].js", chunk: "[name]-[hash].js" },
    target: "bun",
    splitting: true,
    external: [PHOTON],
    metafile: true,
});

fs.writeFileSync(join(dir, "main.ts"), 'import "./lib/main.js";\n');
fs.copyFileSync(join(PI, "package.json"), join(dir, "lib/package.json")); // Pi reads its version
fs.cpSync(join(MODULES, PHOTON), join(dir, "node_modules", PHOTON), { recursive: true });
fs.copyFileSync(process.execPath, join(dir, "bun"));

const packages = Object.keys(metafile?.inputs ?? {}).flatMap(
    (path) => resolve(path).match(/^.*\/node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const notices = [...new Set([...packages, join(MODULES, PHOTON)])].sort().map(noticeOf);
const bun = `Bun ${Bun.version} (MIT, with JavaScriptCore under the LGPL): https://bun.com/docs/project/license`;
fs.writeFileSync(join(dir, "NOTICES"), `${[bun, ...notices].join(`\n\n${"-".repeat(80)}\n`)}\n`);

function noticeOf(root: string): string {
    const { name, version, license } = JSON.parse(fs.readFileSync(`${root}/package.json`, "utf8"));
    const texts = ["[Ll][Ii][Cc][Ee][Nn]*", "NOTICE*", "dist/licenses/**"]
        .flatMap((pattern) => [...new Bun.Glob(pattern).scanSync({ cwd: root, absolute: true })])
        .map((path) => fs.readFileSync(path, "utf8").trim());
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}
