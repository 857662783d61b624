/*
 * Every size, count, depth and timeout that more than one program must agree on. A bound that one
 * program alone enforces is in that program's own bounds.h.
 *
 * CHARS are UTF-16 code units and JSON_BYTES are the size of a value as JSON, quotes included,
 * because that is how pi-roundtable-sandbox measures the files that we share with it.
 */
#pragma once

#define KIB(n) ((n)*1024L)
#define MIB(n) (KIB(n) * 1024L)

/* JSON. libjq spends about 400 bytes on an empty object, so bytes alone do not bound memory. */
#define RTS_MAX_JSON_DEPTH 64
#define RTS_MAX_JSON_VALUES 65536

/* Errors: room for two paths, or for an upstream's explanation. */
#define RTS_MAX_MESSAGE_BYTES 1024
#define RTS_MAX_WARNINGS 6

/* Requests. The longest text with every character escaped is 188 KiB. */
#define RTS_MAX_REQUEST_BYTES KIB(256)
#define RTS_MAX_TEXT_CHARS 32000
#define RTS_MAX_ID_CHARS 256
#define RTS_MAX_CHANNEL_CHARS 1024
/* What comes with a turn's message. */
#define RTS_MAX_ATTACHMENTS 8
#define RTS_MAX_ATTACHED_BYTES MIB(20)
#define RTS_MAX_CONTEXT_MESSAGES 50
/* What a worker is given of all the text files together, and of each message of the context. */
#define RTS_ATTACHED_TEXT_JSON_BYTES KIB(64)
#define RTS_CONTEXT_MESSAGE_JSON_BYTES KIB(2)
/* The images that a turn may show its model: those attached, and as many from tools. */
#define RTS_MAX_IMAGES (2 * RTS_MAX_ATTACHMENTS)
/* What is reserved for an image. Providers scale a large image down to fewer tokens than this. */
#define RTS_IMAGE_TOKENS 16384
/* A turn's request: its attachments in base64, and its context. */
#define RTS_MAX_TURN_BYTES MIB(32)
/* Between pipeline steps a request travels with its state and the worker's output. */
#define RTS_MAX_ENVELOPE_BYTES MIB(8)
#define RTS_MAX_STEP_BYTES (RTS_MAX_TURN_BYTES + RTS_MAX_ENVELOPE_BYTES)

/* Config. It is shallower than other JSON so that a tool's schema still fits in a request. */
#define RTS_MAX_CONFIG_BYTES MIB(1)
#define RTS_MAX_CONFIG_DEPTH 48
#define RTS_MAX_NAME_CHARS 48
#define RTS_MAX_URL_CHARS 4096
#define RTS_MAX_PATH_CHARS 4000
#define RTS_MAX_PROMPT_JSON_BYTES KIB(32)
#define RTS_MAX_SECRET_BYTES KIB(16)
/* sun_path holds 107; the original's limit leaves room for other platforms. */
#define RTS_MAX_SOCKET_PATH_BYTES 100
#define RTS_MAX_RUN_ROOT_BYTES (RTS_MAX_SOCKET_PATH_BYTES + 1 - sizeof "/turn-XXXXXX/broker.sock")
#define RTS_MAX_ACCOUNT_ID 4294967294L

/* Notes, across all of a channel's scopes. */
#define RTS_MAX_NOTES 256
#define RTS_MAX_NOTES_JSON_BYTES KIB(512)
#define RTS_MAX_NOTE_KEY_CHARS 128
#define RTS_MAX_NOTE_TEXT_CHARS 2048
/* A guest's share of the bytes is never too small for one note of the longest kind. */
#define RTS_MIN_NOTES_SHARE_JSON_BYTES KIB(16)

/* History. pi-roundtable-sandbox keeps ten exchanges, and trimming for the cache leaves as many. */
#define RTS_RECENT_EXCHANGES 10L
#define RTS_MAX_EXCHANGES 50L
#define RTS_MAX_HISTORY_JSON_BYTES KIB(8)

/* Replies kept for a repeated turnId. The newest is kept whatever its size. */
#define RTS_MAX_STORED_REPLIES 64
#define RTS_MAX_STORED_REPLIES_JSON_BYTES KIB(256)

/* A state file as found on disk: four times the largest that we write, for hand-edited ones. */
#define RTS_MAX_STATE_FILE_BYTES MIB(2)
#define RTS_MAX_ROUTING_BYTES MIB(16)
#define RTS_MAX_ROUTING_CHANNELS 250000
/* A restore compares each exception to a pattern with every channel. */
#define RTS_MAX_ROUTING_EXCEPTIONS 4096
/* Every turn reads all the blocks. */
#define RTS_MAX_BLOCKS 10000
/*
 * One turn in a transcript: a request and a reply at their longest, with every character escaped.
 */
#define RTS_MAX_TRANSCRIPT_LINE_BYTES MIB(4)
/* How many turns' time a backup or the like waits for a channel: it queues with the guests. */
#define RTS_UPKEEP_PATIENCE_TURNS 4

/* What a worker may print. */
#define RTS_MAX_WORKER_STDOUT_BYTES MIB(2)
#define RTS_MAX_WORKER_STDERR_BYTES KIB(128)
#define RTS_MAX_REPLY_CHARS 100000

/* A sandbox. */
#define RTS_DRIVERS STR_LIST("bwrap", "docker", "podman")
#define RTS_SANDBOX_TMP_BYTES MIB(64)
#define RTS_SANDBOX_OPEN_FILES 256
#define RTS_SANDBOX_STACK_BYTES MIB(8)
/* What its limits may be set to. The kernel counts up to 4 Mi processes, some of them ours. */
#define RTS_MIN_MEMORY_MB 64
#define RTS_MAX_MEMORY_MB MIB(16)
#define RTS_MAX_CPUS 4096
#define RTS_MIN_PIDS 8
#define RTS_MAX_PIDS (MIB(4) - 8)
/* Leftovers of killed turns that each turn looks at: more than a turn can leave. */
#define RTS_SWEEP_ENTRIES 4
/* For systemd, which answers a burst of turns one at a time. This is D-Bus's usual timeout. */
#define RTS_SYSTEMD_TIMEOUT_MS 25000

/* Docker and Podman. They read a container's variables into lines of 64 KiB. */
#define RTS_ENGINE_TIMEOUT_MS 30000
#define RTS_REMOVAL_TIMEOUT_MS 5000
#define RTS_MAX_ENGINE_ANSWER_BYTES MIB(4)
#define RTS_MAX_CONTAINER_VARIABLE_BYTES KIB(63)

/* A broker's socket. The dummy key is for clients that insist on having one. */
#define RTS_DUMMY_KEY "sandbox-dummy-key"
#define RTS_MAX_BROKER_CONNECTIONS 16
#define RTS_BROKER_HEADER_TIMEOUT_MS 10000
#define RTS_BROKER_BODY_TIMEOUT_MS 60000
#define RTS_MAX_BROKER_HEADER_BYTES KIB(32)
#define RTS_MAX_BROKER_BODY_BYTES KIB(256)
#define RTS_MAX_BROKER_ANSWER_BYTES MIB(1)
/* What a broker says at the end, with a record for each of up to 1,000 calls. */
#define RTS_MAX_BROKER_REPORT_BYTES MIB(1)
/* How long a broker has to give its result. On a busy machine it may still be loading. */
#define RTS_ANSWER_AT_END_MS 10000
/* How long a process that was asked to stop has before it is killed. */
#define RTS_STOP_GRACE_MS 2000

/* A host's line: the largest answer, with every character escaped. */
#define RTS_MAX_HOST_LINE_BYTES (6 * RTS_MAX_BROKER_ANSWER_BYTES + KIB(1))
/* A host that has stopped reading gets this long to take a cancellation. */
#define RTS_HOST_FLUSH_MS 200
/* Dead stack that is overwritten after a call: more than libcurl and OpenSSL use. */
#define RTS_STACK_WIPE_BYTES KIB(128)

/* A host that a stranger names. Few servers accept a longer request line. */
#define RTS_MAX_FETCH_URL_BYTES KIB(8)
/* Each address gets this long, TLS included, so that a dead one leaves time for the next. */
#define RTS_CONNECT_TIMEOUT_MS 3000
#define RTS_MAX_HOST_ADDRESSES 32

/* One match of a regular expression: some tens of milliseconds. */
#define RTS_MAX_REGEX_STEPS 5000000
#define RTS_MAX_REGEX_HEAP_BYTES MIB(16)

/* A folder that guests write to. Walking it holds a descriptor for each level. */
#define RTS_MAX_FOLDER_DEPTH 64
/* Looking for deleted files. A sandbox with more than this counts as hiding them. */
#define RTS_MAX_HELD_FILES 1024
#define RTS_MAX_HELD_SEARCH_BYTES MIB(4)

/* A precheck's longest run. */
#define RTS_MAX_PRECHECK_TIMEOUT_MS 600000

/* Pi mode: a quota that is nearly spent shortens a reply, but not below this. */
#define RTS_PI_MIN_REPLY_TOKENS 4096
/* Pi mode: the levels of effort that a host may grant, lowest first. */
#define RTS_PI_EFFORTS STR_LIST("low", "medium", "high", "xhigh")

/* A model request. The context stays a quarter below the broker's body limit. */
#define RTS_MAX_CONTEXT_JSON_BYTES KIB(192)
#define RTS_MIN_CONTEXT_JSON_BYTES KIB(4)
/* The size to try after the model's context has overflowed, and how long a channel keeps to it. */
#define RTS_CONTEXT_AFTER_OVERFLOW(refused_bytes) ((refused_bytes) / 3 * 2)
#define RTS_LEARNED_SIZES_MS (24L * 60 * 60 * 1000)
#define RTS_MAX_MESSAGES 128
#define RTS_MAX_TOOLS 128
#define RTS_MAX_TOOLS_JSON_BYTES KIB(32)
/* The MCP servers of one job that have a command. Each may have a sandbox running during a turn. */
#define RTS_MAX_SERVER_COMMANDS 16
#define RTS_MAX_CALLS_PER_MESSAGE 8
/* Some gateways carry a signature inside a call's id. */
#define RTS_MAX_CALL_ID_CHARS 8192
/* One reasoning field or signature, which must go back to the provider whole. */
#define RTS_MAX_ECHO_JSON_BYTES KIB(128)
#define RTS_TOOL_RESULT_JSON_BYTES KIB(4)
/* A result of the docs, file and shell tools, which page within it. */
#define RTS_GUEST_RESULT_JSON_BYTES KIB(32)
/* The least room that a config must leave for the speaker's message and the notes. */
#define RTS_MIN_MESSAGE_ROOM_BYTES KIB(2)

/* With this variable set, our worker does not exit after a success, but waits to be killed. */
#define RTS_WORKER_STAYS "RTS_WORKER_STAYS"
