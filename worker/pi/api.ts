// What an operator's content.ts may import as "rts-pi-worker". It stays compatible.

export type { PiTurnContext } from "./current.ts";
export { boundedFile, safeFileName } from "./files.ts";
export type { PiWorkerContent } from "./operator/content.ts";
export { contributionExtension, type ToolContribution } from "./operator/contributions.ts";
export { attachFile, type ReplyFile, saveToOutbox } from "./outbox.ts";
export {
    ATTACHMENTS as PI_ATTACHMENTS,
    ATTACHMENTS_DIR,
    WORKSPACE,
    WORKSPACE as PI_WORKSPACE,
} from "./places.ts";
export type { PiWorkerToolSpec } from "./tools/host.ts";
export { toolText } from "./tools/result.ts";
