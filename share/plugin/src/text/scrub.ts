// Takes credentials out of an error's text. The text is hostile, so every pattern is linear.

const DEFAULT_MAX_CHARS = 600;
const SECRET_WORD = "token|secret|password|passwd|api[ _-]?key|credential";
/** Names such as token_limit and max_tokens hold a count or a setting, which helps the reader. */
const SETTING_NAME =
    /(?:limit|count|budget|usage|used|type|length|size|ttl|expiry|expires(?:[_-]?(?:in|at))?)$/i;
const COUNT_NAME = /tokens$/i;

/** In each, the first group is kept and the rest is hidden. */
const SECRETS = [
    /()-----BEGIN [A-Z ]{0,32}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,64}-----|$)/g,
    /(:\/\/)[^\s/?#]+(?=@)/g,
    /\b((?:authorization|cookie|api-key)["']?[ \t]{0,8}[:=][ \t]{0,8})[^\n]+/gi,
    // Eight or more, and unlike "token expired" or "Basic Authentication" not just a word.
    /\b((?:[Bb]earer|BEARER|[Bb]asic|BASIC|[Tt]oken|TOKEN) {1,8})(?![A-Z]?[a-z]{1,18}\.?(?![\w.~+/=-]))[\w.~+/=-]{8,}/g,
    /()\b(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|xapp-|AIza|ya29\.)[\w-]{8,}/g,
    /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
    /()(?<![\w-])eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*/g,
];

const ASSIGNMENT = new RegExp(
    String.raw`((?:${SECRET_WORD})[\w-]{0,64})(\\?["']?[ \t]{0,8}[:=][ \t]{0,8})` +
        String.raw`("(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|[^\s,;&]+)`,
    "gi",
);

function hideValue(whole: string, name: string, separator: string, value: string): string {
    const harmless = SETTING_NAME.test(name) || (COUNT_NAME.test(name) && /^\d+\W*$/.test(value));
    return harmless ? whole : `${name}${separator}[redacted]`;
}

/** At most `maxChars` of `text`, without credentials or control characters. */
export function scrubDiagnostic(text: string, maxChars = DEFAULT_MAX_CHARS): string {
    let clean = text.replace(/[^\P{Cc}\t\n]/gu, " ");
    for (const secret of SECRETS) clean = clean.replace(secret, "$1[redacted]");
    clean = clean.replace(ASSIGNMENT, hideValue);
    if (clean.length <= maxChars) return clean;
    return `${clean.slice(0, maxChars - 1).replace(/[\uD800-\uDBFF]$/, "")}…`;
}
