// rts-plugin/client: rts for any Node or Bun program. Nothing here imports pi-roundtable.
export { type ReplyOptions, replyChunks } from "../text/reply.ts";
export { scrubDiagnostic } from "../text/scrub.ts";
export { type CheckedConfig, checkInstallation } from "./check.ts";
export type { Config, ProgramOptions, RtsOptions, Secret } from "./config.ts";
export { RtsError } from "./error.ts";
export {
    assertPublicUrl,
    isPublicAddress,
    type PublicUrlOptions,
    ResponseTooLargeError,
    type SafeFetchOptions,
    type SafeFetchResult,
    safeFetch,
    UnsafeUrlError,
} from "./fetch.ts";
export { failureNotice } from "./notice.ts";
export {
    describePrecheck,
    type PrecheckOptions,
    type PrecheckRequest,
    type PrecheckServer,
    type PrecheckVerdict,
    runPrecheck,
} from "./precheck.ts";
export type { RunOptions } from "./run.ts";
export {
    type Admission,
    type ChannelStatus,
    type HistoryEntry,
    type Message,
    type Note,
    type State,
    state,
} from "./state.ts";
export {
    type KeyHook,
    runTurn,
    type Speaker,
    type ToolContext,
    type ToolHook,
    type ToolResult,
    type TurnHooks,
    type TurnOptions,
    type TurnRequest,
    type TurnResult,
    type TurnScope,
} from "./turn.ts";
export type {
    BackupResult,
    ChannelChoice,
    CheckResult,
    ForgetOptions,
    ForgetResult,
    GcOptions,
    GcResult,
    RestoreOptions,
} from "./upkeep.ts";
