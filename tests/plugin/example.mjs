import assert from "node:assert/strict";
import fs from "node:fs";

// Runs the one example of a guide that has `mark`, with `names` in scope, and gives its exports.
// Each of `edits` replaces a text that must be there.
export function runExample(page, mark, names = {}, edits = {}) {
    const guide = fs.readFileSync(`${process.env.RTS_PREFIX}/share/doc/rts/${page}`, "utf8");
    const blocks = [...guide.matchAll(/^```[jt]s\n(.*?)^```$/gms)].map(([, code]) => code);
    const found = blocks.filter((code) => code.includes(mark));
    assert.equal(found.length, 1, `examples with ${mark}`);
    let [code] = found;
    for (const [from, to] of Object.entries(edits)) {
        assert.ok(code.includes(from), `the example has no ${from}`);
        code = code.replace(from, to);
    }
    globalThis.exampleNames = names;
    const path = `${fs.mkdtempSync(`${process.cwd()}/example-`)}/main.mjs`;
    fs.writeFileSync(path, `const { ${Object.keys(names)} } = globalThis.exampleNames;\n${code}`);
    return import(path);
}
