// The same conversations on Discord, Slack and Telegram. bot-services.bats runs this once for each.
// The tests share one bot, because starting it costs more than all that they then do.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, afterEach, before, beforeEach, test } from "node:test";
import {
    command,
    deliver,
    dropConnections,
    env,
    faults,
    NETWORK,
    press,
    roomId,
    say,
    secrets,
    seen,
    settings,
    userId,
} from "./doubles/service.mjs";
import {
    botConfig,
    eventually,
    lastMessages,
    modelRequests,
    refusal,
    rtsState,
    script,
    spawnRts,
    startBot,
    T,
    toolResults,
} from "./support.mjs";

const [GUEST, OWNER] = [42, 7];
const PNG = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
);
const ROOM = `${NETWORK}:${roomId}`;
const config = botConfig(
    { [NETWORK]: settings, owners: [`${NETWORK}:${userId(OWNER)}`] },
    [ROOM, `${NETWORK}-dm:*`],
    { vision: true, shell: { limits: { require: "none" } } },
);
const here = (byNetwork) => byNetwork[NETWORK];
const prompt = () => JSON.stringify(lastMessages());
const visible = ({ text }) => text.replaceAll("\u200B", "");

/** Resolves with the first post of the bot's that has this text, among those after `from`. */
async function posted(part, from = 0) {
    const find = () => seen.posts.slice(from).find((post) => visible(post).includes(part));
    await eventually(find).catch(() =>
        assert.fail(`no ${part}: ${JSON.stringify(seen)} ${bot.stderr}`),
    );
    return find();
}

let answers = 0;
/** Says something, and resolves with the bot's answer, which starts with `reply`. */
function ask(text, more, reply = "") {
    const end = `Answer ${++answers}.`;
    script({ say: `${reply}\n\n${end}` });
    say(text, more);
    return posted(end);
}

let bot;
before(async () => {
    bot = await startBot(undefined, config, env);
});
after(() => bot.stop());
// A real Telegram group would make these tests wait a minute after every 20 messages.
beforeEach(() => {
    seen.refused.length = 0;
    faults.unlimited = true;
});
afterEach(() => {
    assert.deepEqual(seen.refused, []);
    assert.deepEqual(
        seen.posts.flatMap(({ noise }) => noise),
        [],
    );
    for (const secret of Object.values(secrets)) assert.ok(!bot.stderr.includes(secret));
});

test("answers a mention once, knowing what was said before, and ignores bots", async () => {
    script({ say: "Unwanted" });
    say("the build broke at noon", { from: 43 });
    say("@bot I am a bot", { from: 44, bot: true });
    // Discord sends nothing from before the bot connected.
    if (NETWORK !== "discord") say("@bot this is old", { at: Date.now() - 3_600_000 });
    script({ say: "First." });
    const question = say("@bot why did it break?");
    deliver(question);
    const post = await posted("First.");
    assert.equal(post.room, 100);
    assert.equal(post.replyTo, NETWORK === "slack" ? undefined : question.id);
    assert.match(prompt(), /Person 43.*the build broke at noon.*why did it break/);
    assert.doesNotMatch(prompt(), /900|rts_bot|I am a bot|this is old/);
    assert.equal(modelRequests().length, 1);
    assert.ok(seen.typing > 0);

    await ask("and then?", { replyTo: post.id });
    assert.match(prompt(), /a reply to this message.\] First\./);
    assert.equal(seen.posts.length, 2);
});

test("stays in a thread, and answers a private message without a mention", async () => {
    const thread = here({ discord: 101, slack: say("a topic").id, telegram: 101 });
    say("not for the bot", { thread });
    // On Discord, this mentions the bot's role.
    assert.equal(
        (await ask(`${NETWORK === "discord" ? "<@&901>" : "@bot"} in here`, { thread })).thread,
        thread,
    );
    assert.equal(modelRequests().length, 1);
    assert.match(prompt(), /not for the bot/);
    assert.equal((await ask("psst", { direct: true })).room, 542);
});

test("converts Markdown to the network's form", async () => {
    const table = "|a|b|\n|-|-|\n|1|2|";
    const markdown = `#### Hi\n\n😀 *a<b* [docs](https://example.com/a) [f](/etc/f)\n\n- \`@staticmethod\`\n\n> q\n\n${table}`;
    const post = await ask("@bot show", {}, markdown);
    if (NETWORK === "discord") {
        const converted = markdown.replace("#### Hi", "**Hi**").replace(table, "```\n$&\n```");
        return assert.ok(visible(post).startsWith(converted), post.text);
    }
    const styles =
        post.entities?.map(({ type, offset, length }) => [
            type,
            post.text.substr(offset, length),
        ]) ??
        post.sections.flatMap(({ type: section, elements }) =>
            elements.flatMap(({ type, text, style = {} }) =>
                [section, type, ...Object.keys(style)]
                    .filter((name) => !["rich_text_section", "text"].includes(name))
                    .map((name) => [name, text]),
            ),
        );
    const [link, quote, pre] = here({
        slack: ["link", "rich_text_quote", "rich_text_preformatted"],
        telegram: ["text_link", "blockquote", "pre"],
    });
    assert.deepEqual(styles, [
        ["bold", "Hi"],
        ["italic", "a<b"],
        [link, "docs"],
        ["code", "@staticmethod"],
        [quote, "q"],
        [pre, table],
    ]);
    assert.ok(post.text.startsWith("Hi\n\n😀 a<b docs [f](/etc/f)\n\n• @staticmethod"), post.text);
});

test("a reply pings nobody, unfurls nothing and is no command, however it is written", async () => {
    const hostile = [
        "!ban @everyone <@43> <@&901> <!channel> <@U43> <!subteam^S1> @someone /ban@other_bot /kick",
        "\\<\\!here> <**!**channel> @*some*one **/**kick &#64;someone [x](tg://user?id=43) <https://example.com/a>",
        "![i](https://example.com/i.png) https://example.com/@someone [x](http://localhost/)",
    ].join("\n");
    const post = await ask("@bot repeat", {}, hostile);
    assert.ok((post.forBots ?? post.text).startsWith("\u200B!ban"), post.text);
    // Too many styles, too deep for the parser, and text that grows most when it is made safe.
    const awkward = [
        "`@someone` ".repeat(150),
        `${">".repeat(1890)}x`,
        "@<".repeat(1000),
        "😀".repeat(2500),
    ];
    const from = seen.posts.length;
    await ask("@bot more", {}, awkward.join("\n\n"));
    const texts = seen.posts.slice(from).map(visible);
    assert.ok(texts.every((text) => text.isWellFormed()));
    assert.equal(texts.join("").match(/😀/g).length, 2500);
    assert.equal(texts.join("").match(/@someone/g).length, 150);
});

test("streams by editing its message, and waits out a rate limit", async () => {
    const holdFor = `${T}/go`;
    Object.assign(faults, {
        unlimited: false,
        limitNext: here({ discord: "PATCH", slack: "chat.update", telegram: "send" }),
    });
    // Two messages of remarks before a tool call give way to one with the answer.
    const remarks = { say: "Growing ".repeat(300), pieces: 400, call: [["no_such_tool"]], holdFor };
    script(remarks, { say: "See https://example.com/" });
    const from = seen.posts.length;
    say("@bot go on");
    await eventually(() => seen.posts.length === from + 2);
    fs.writeFileSync(holdFor, "");
    await eventually(() => seen.posts[from + 1].removed);
    assert.equal(seen.posts[from].text, "See https://example.com/");
    assert.deepEqual(seen.refused.splice(0), ["rate limit"]);
});

test("reads a file, within bounds, and sends its token to the network's file host only", async () => {
    const read = async (file) => {
        seen.downloads.length = 0;
        await ask("@bot read", { file: { name: "log.txt", text: "disk full", ...file } });
        return JSON.stringify(lastMessages().at(-1));
    };
    const own = here({
        discord: { host: "cdn.discordapp.com", hasToken: false },
        slack: { host: "files.slack.com", hasToken: true },
        telegram: { host: "api.telegram.org", hasToken: true },
    });
    assert.match(await read({}), /log.txt.*disk full/);
    assert.deepEqual(seen.downloads, [own]);
    assert.match(await read({ type: "image/png", text: PNG }), /data:image\/png;base64,iVBOR/);
    // Telegram names no host, so there only a redirect can lead elsewhere.
    const elsewhere = NETWORK === "telegram" ? { redirect: "other.test" } : { host: "other.test" };
    for (const [file, downloads] of [
        [{ endless: true }, [own]],
        [elsewhere, elsewhere.host ? [] : [own]],
    ]) {
        assert.match(await read(file), /too large, or could not be downloaded/);
        assert.deepEqual(seen.downloads, downloads);
    }
});

test("takes native commands, and an owner's only from an owner", async () => {
    if (NETWORK !== "slack") assert.ok(seen.commands.includes("forget"));
    command("off", GUEST);
    assert.equal(
        (await posted("Only an owner")).private,
        NETWORK === "telegram" ? undefined : true,
    );
    assert.equal(rtsState(config, "status", ROOM).enabled, true);
    command("off", OWNER);
    await posted("no longer");
    assert.equal(rtsState(config, "status", ROOM).enabled, false);
    say("@bot !on", { from: OWNER });
    await posted("I now answer");

    const spam = say("spam", { from: 45 });
    if (NETWORK === "telegram") say("/block 1h", { from: OWNER, replyTo: spam.id });
    else command("block", OWNER, `<@${userId(45)}> 1h`);
    await posted("is blocked for 1h");
    assert.equal(rtsState(config, "blocked").blocked[0].principal, `${NETWORK}:${userId(45)}`);
});

test("shows a guest's notes to that guest alone", async () => {
    const note = { scope: "speaker", key: "pet", text: "a cat called Miso" };
    script({ call: [["memory_set", note]] }, { say: "Noted." });
    say("@bot remember my cat", { from: 46 });
    await posted("Noted.");
    if (NETWORK === "telegram") {
        faults.notStarted = true;
        command("notes", 46);
        assert.equal((await posted("Start a private chat")).room, 100);
        assert.match(seen.refused.pop(), /Forbidden/);
        faults.notStarted = false;
    }
    command("notes", 46);
    const post = await posted("Miso");
    assert.ok(NETWORK === "telegram" ? post.room === 546 : post.private);
    if (NETWORK === "telegram") await posted("in private");
});

test("a block by prefix keeps a guest out of the context, and leaves them only forget", async () => {
    rtsState(config, "block", `${NETWORK}:${userId(47)}*`, "--channel", `${NETWORK}:*`);
    // An owner's command has the bot read the list again at once.
    command("unblock", OWNER, userId(45));
    await posted("is no longer blocked");
    const from = seen.posts.length;
    say("buy my pills", { from: 47 });
    say("@bot !help", { from: 47 });
    say("@bot answer me", { from: 47 });
    await ask("@bot what is new?");
    assert.doesNotMatch(prompt(), /pills/);
    say("@bot !forget", { from: 47 });
    await posted("I have forgotten you", from);
    assert.equal(seen.posts.length, from + 2);
});

test("an owner approves a shell command with a button, and a guest cannot", async () => {
    const from = seen.posts.length;
    script({ call: [["host_shell", { command: "echo $((6 * 7))" }]] }, { say: "It ran." });
    say("@bot run it");
    const question = await posted("echo $((6 * 7))");
    press(question, "Approve", GUEST);
    await posted("Only an owner", from);
    assert.equal(modelRequests().length, 1);
    press(question, "Approve", OWNER);
    await posted("It ran.");
    assert.match(toolResults()[0], /42/);
    await eventually(() => Object.keys(question.buttons).length === 0);
});

test("backs off during an outage, and then answers again", async () => {
    // A call that is cut is tried again at once, which would look like a try at reconnecting.
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const sessions = seen.sessions;
    faults.down = true;
    seen.connects.length = 0;
    dropConnections();
    await eventually(() => seen.connects.length >= 2);
    faults.down = false;
    // Discord replays what was missed only after a break that the first try mends.
    if (NETWORK === "discord") {
        await eventually(() => seen.sessions > sessions);
        await ask("@bot are you back?");
        dropConnections();
    }
    await ask("@bot did you get this?");
    const [first, second, third] = seen.connects;
    assert.ok(third - second > 1.3 * (second - first), `${seen.connects}`);
});

test("names a wrong token, and a missing permission", async () => {
    for (const key of Object.keys(secrets)) {
        const message = await refusal(config, { ...env, [key]: "1:wrong-wrong" });
        assert.ok(message.includes(`refused bot.${NETWORK}.${key}`), message);
    }
    const [everywhere, error, inRoom, finding] = here({
        discord: [
            { noIntent: true },
            /Message Content Intent/,
            { deny: 2 ** 11 },
            /lacks SendMessages in discord:100/,
        ],
        slack: [
            { without: "files:read" },
            /lacks these scopes: files:read/,
            { notInvited: true },
            /slack:C100.*\/invite @rts/,
        ],
        telegram: [
            { webhook: true },
            /has a webhook/,
            { privacy: true },
            /Privacy mode .* telegram:-100/,
        ],
    });
    Object.assign(faults, everywhere);
    assert.match(await refusal(config, env), error);
    for (const name of Object.keys(everywhere)) delete faults[name];
    Object.assign(faults, inRoom);
    script({ say: "ok" });
    assert.match((await spawnRts(["doctor", "--endpoint"], config, env).ended).stdout, finding);
    seen.refused.length = 0;
});
