// The operator's skills: an index for the prompt, read_skill, and the gates that hold a tool back
// until its skill has been read. The model chooses the paths.

import fs from "node:fs";
import { join, resolve, sep } from "node:path";
import {
    defineTool,
    type ExtensionFactory,
    parseFrontmatter,
    type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { MAX_SKILL_FILE_BYTES, SKILL_PAGE_CHARS } from "../bounds.ts";
import { boundedFile } from "../files.ts";
import { checked } from "../protocol.ts";
import { decode, messageOf, page } from "../text.ts";
import { toolText } from "./result.ts";

const MAIN_FILE = "SKILL.md";

const FrontMatter = Type.Object({
    name: Type.String(),
    description: Type.String({ minLength: 1 }),
    tools: Type.Optional(Type.Union([Type.Array(Type.String()), Type.String(), Type.Null()])),
});

interface Skill {
    name: string;
    description: string;
    tools: string[];
    root: string;
    isRead: boolean;
}

export class Skills {
    private readonly skills: Skill[];

    /** Throws if a skill is malformed: its tools would be left without their gate. */
    constructor(dir: string) {
        if (!fs.existsSync(dir)) throw new Error(`There is no ${dir} in the sandbox (skillsDir).`);
        const tree = fs.realpathSync(dir);
        this.skills = fs
            .readdirSync(tree)
            .filter((name) => fs.existsSync(join(tree, name, MAIN_FILE)))
            .sort()
            .map((name) => load(tree, name));
    }

    get gatedTools(): string[] {
        return this.skills.flatMap(({ tools }) => tools);
    }

    get prompt(): string {
        if (this.skills.length === 0) return "";
        const rule =
            "Each skill below is the operator's instructions for one kind of task, and overrides " +
            "your own habits. Begin such a task by calling read_skill.";
        const lines = this.skills.map(({ name, description }) => `- ${name}: ${description}`);
        return [rule, ...lines].join("\n");
    }

    readonly gates: ExtensionFactory = (pi) => {
        pi.on("tool_call", ({ toolName }) => {
            const owners = this.skills.filter(({ tools }) => tools.includes(toolName));
            if (owners.length === 0 || owners.some(({ isRead }) => isRead)) return undefined;
            const names = owners.map(({ name }) => name).join(" or ");
            return { block: true, reason: `Before ${toolName}, call read_skill for ${names}.` };
        });
    };

    readonly tool: ToolDefinition = defineTool({
        name: "read_skill",
        label: "Read a skill",
        description: "Read one of the listed skills, or another file that it mentions.",
        parameters: Type.Object({
            skill: Type.String({ description: "The skill's name." }),
            path: Type.Optional(Type.String({ description: "A file in the skill's folder." })),
            offset: Type.Optional(
                Type.Integer({ minimum: 0, description: "Where to go on from." }),
            ),
        }),
        execute: async (_id, { skill: name, path, offset = 0 }) => {
            const skill = this.skills.find((each) => each.name === name);
            if (!skill) throw new Error("There is no such skill.");
            const file = within(skill.root, path || MAIN_FILE);
            const text = page(textOf(file), offset, SKILL_PAGE_CHARS);
            if (offset === 0 && file === within(skill.root, MAIN_FILE)) skill.isRead = true;
            return toolText(text);
        },
    });
}

function load(tree: string, folder: string): Skill {
    try {
        const root = within(tree, folder);
        const { frontmatter } = parseFrontmatter(textOf(within(root, MAIN_FILE)));
        const { name, description, tools } = checked(FrontMatter, frontmatter, "front matter");
        if (name !== folder) throw new Error("Its name is not that of its folder.");
        const gated = typeof tools === "string" ? tools.match(/[^\s,]+/g) : tools;
        return { name, description: description.trim(), tools: gated ?? [], root, isRead: false };
    } catch (error) {
        throw new Error(`The skill ${folder} cannot be used. ${messageOf(error)}`);
    }
}

/** Where `path` really leads, if that is beneath `root`. The error does not tell what is outside. */
function within(root: string, path: string): string {
    const asked = resolve(root, path);
    const real = fs.existsSync(asked) ? fs.realpathSync(asked) : "";
    if (!real.startsWith(root + sep)) throw new Error("The skill's folder has no such file.");
    return real;
}

function textOf(file: string): string {
    const text = decode(boundedFile(file, MAX_SKILL_FILE_BYTES));
    if (text === undefined) throw new Error("That file is not text.");
    return text;
}
