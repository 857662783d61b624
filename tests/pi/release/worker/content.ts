// Content as it is laid out for pi-roundtable-sandbox's image.
import fs from "node:fs";
import { PI_ATTACHMENTS, PI_WORKSPACE } from "pi-roundtable-sandbox";
import { MODEL } from "../shared/model.ts";

export const workerContent = () => ({
    model: MODEL,
    prompt: [
        fs.readFileSync("/app/persona/innkeeper.md", "utf8").trim(),
        `Files: ${PI_WORKSPACE}/${PI_ATTACHMENTS}. Built in: ${fs.readdirSync("/app").sort()}.`,
    ],
});
