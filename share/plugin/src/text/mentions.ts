// Keeps a reply from pinging. Code blocks get no exception: where one ends is Discord's opinion.

const ZERO_WIDTH_SPACE = "\u200B";
/** Characters that a chat service may drop before it looks for mentions. */
const GAP = String.raw`[\p{Cf}\0]*`;

const spaced = (word: string) => [...word].map((letter) => GAP + letter).join("");
const CROWD = new RegExp(`@(?=${spaced("everyone")}|${spaced("here")})`, "gu");
const USER_OR_ROLE = new RegExp(String.raw`<${GAP}@(?:!?(\d+)>)?`, "gu");

/** Only the user with the id `mayPing` can still be mentioned. */
export function defuseMentions(text: string, mayPing?: string): string {
    return text
        .replace(CROWD, `@${ZERO_WIDTH_SPACE}`)
        .replace(USER_OR_ROLE, (mention, user?: string) =>
            user && user === mayPing ? mention : mention.replace("@", `@${ZERO_WIDTH_SPACE}`),
        );
}
