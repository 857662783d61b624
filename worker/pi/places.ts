// Where things are in the sandbox.

/** The only place that outlives the sandbox. An earlier worker may have left anything in it. */
export const WORKSPACE = "/workspace";
export const SESSIONS_DIR = `${WORKSPACE}/sessions`;
export const ATTACHMENTS = "attachments";
export const ATTACHMENTS_DIR = `${WORKSPACE}/${ATTACHMENTS}`;

export const CONTENT_FILE = process.env.SANDBOX_CONTENT ?? "/app/worker/content.ts";
export const AGENT_DIR = process.env.PI_CODING_AGENT_DIR ?? "/tmp/pi-agent";
export const OUTBOX_PREFIX = "/tmp/outbox-";

export const BROKER_SOCKET = "/run/sandbox/broker.sock";
/** The same broker on the sandbox's own loopback, for clients that know only URLs. */
export const BROKER_PORT = 8080;
export const BROKER_URL = `http://127.0.0.1:${BROKER_PORT}`;
