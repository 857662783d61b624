// Every size, count and timeout of the Pi worker. "Chars" are UTF-16 code units. The host enforces
// its own bounds on all that leaves the sandbox; those here let a turn fail early, with its cause.

const KIB = 1024;
const MIB = 1024 * KIB;

// The protocol's, as rts-session(1) gives them.
export const MAX_TEXT_CHARS = 100_000;
export const MAX_ERROR_CHARS = 10_000;
export const MAX_NAME_CHARS = 256;
export const MAX_FILE_NAME_CHARS = 255;
export const MAX_IMAGES = 8;
export const MAX_IMAGE_BYTES = 20 * MIB;
export const MAX_REPLY_FILES = 10;
export const MAX_REPLY_FILE_BYTES = 10 * MIB;
export const MAX_REPLY_TOTAL_BYTES = 50 * MIB;
export const MAX_ATTACHMENT_BYTES = 25 * MIB;
export const MAX_REFERENCE_IMAGES = 4;

/** A turn with all its images, in base64: the largest thing that the broker sends. */
export const MAX_ANSWER_BYTES = 96 * MIB;
/** One piece of a streamed reply. Even if every char needs an escape, it stays under 8 KiB. */
export const MAX_PROGRESS_CHARS = 1024;
/** The broker takes four calls at once, and may still count one that has just been answered. */
export const MAX_PARALLEL_CALLS = 3;
/** A broker that has been gone for this many tries is not coming back. */
export const MAX_POLL_FAILURES = 40;
export const POLL_PAUSE_MS = 250;
/** Half of the broker's startup scope. */
export const MCP_CONNECT_TIMEOUT_MS = 45_000;
/** The longest that a turn can be. The host's deadline ends a call sooner. */
export const MCP_CALL_TIMEOUT_MS = 600_000;

/** Anthropic takes 100 images and 32 MB in a request, of which the text may need some. */
export const MAX_REQUEST_IMAGES = 100;
export const MAX_REQUEST_IMAGE_CHARS = 24 * MIB;

/** Pi keeps the whole file in memory, within the sandbox's 1536 MiB. */
export const MAX_SESSION_BYTES = 512 * MIB;
/** How much of a file is read to tell whether it is a session at all. */
export const MAX_SESSION_HEADER_BYTES = 64 * KIB;

export const MAX_SKILL_FILE_BYTES = 256 * KIB;
export const SKILL_PAGE_CHARS = 40_000;
export const ATTACHMENT_PAGE_CHARS = 60_000;
/** One value in a log line. */
export const MAX_LOG_CHARS = 1000;

// The tiers of compaction, in tokens of context; share/doc/pi-worker.md has the table.
export const SOFT_COMPACTION_TOKENS = 300_000;
export const HARD_COMPACTION_TOKENS = 500_000;
/** A compaction that gains less than this would only be repeated by the next request. */
export const COMPACTION_HEADROOM_TOKENS = 50_000;
/** The broker takes 2,000 messages, and for some models Pi adds one before each reply. */
export const MAX_CONTEXT_MESSAGES = 1200;
/** About how many stay after a compaction that their number caused. */
export const KEPT_CONTEXT_MESSAGES = 200;
