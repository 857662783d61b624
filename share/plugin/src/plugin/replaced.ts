// Exports of pi-roundtable-sandbox whose work is now done in another process. Each still imports,
// so that a host which only names one starts, and says what to use when it is used.
import { RtsError } from "../client/error.ts";

function replaced(name: string, replacement: string): never {
    const message = `${name} is not part of rts-plugin; use ${replacement}`;
    throw new RtsError({ code: "usage", message });
}

/** @deprecated Throws. Use `runTurn`, or rts-broker(1). */
export class SandboxBroker {
    constructor(_options?: BrokerOptions) {
        replaced("SandboxBroker", "runTurn, or `rts-broker -- COMMAND` to serve your own worker");
    }
}

/** @deprecated Throws. Use the options `driver` and `image`, or rts-sandbox(1). */
export class DockerContainerDriver {
    constructor(..._options: unknown[]) {
        replaced("DockerContainerDriver", 'the options driver: "docker" and image, or rts-sandbox');
    }
}

/** @deprecated Throws. Use the options `driver` and `limits`, or rts-sandbox(1). */
export function containerRunArgs(_spec?: ContainerSpec): never {
    replaced("containerRunArgs", 'rts-sandbox, with "driver": "docker" in its config');
}

/** @deprecated Throws. Use `runPrecheck`, or rts-precheck(1). */
export function precheckBroker(..._options: unknown[]): never {
    replaced("precheckBroker", "runPrecheck or rts-precheck, which serve the script's socket");
}

/** @deprecated Throws. Use `PiSandboxRuntime`, or rts-session(1). */
export class PiSandboxBroker {
    constructor(_options?: PiBrokerOptions) {
        replaced("PiSandboxBroker", "PiSandboxRuntime or rts-session, which start rts-pi-broker");
    }
}

const PI_DRIVER = 'the options driver: "docker" and image; rts-session passes on the worker\'s log';

/** @deprecated Throws. Use the options `driver` and `image`. */
export class PiDockerContainerDriver {
    constructor(..._options: unknown[]) {
        replaced("PiDockerContainerDriver", PI_DRIVER);
    }
}

function stub(name: string, replacement: string): (...unused: unknown[]) => never {
    return () => replaced(name, replacement);
}

/** @deprecated Throws. See `PiDockerContainerDriver`. */
export const piContainerCreateBody = stub("piContainerCreateBody", PI_DRIVER);
/** @deprecated Throws. See `PiDockerContainerDriver`. */
export const defaultContainerLog = stub("defaultContainerLog", PI_DRIVER);
/** @deprecated Throws. See `PiDockerContainerDriver`. */
export const demuxDockerLog = stub("demuxDockerLog", PI_DRIVER);

const CHECKED = "PiSandboxRuntime's result, since rts-session checks every turn and report";
/** @deprecated Throws. rts-session(1) checks this. */
export const validateImages = stub("validateImages", CHECKED);
/** @deprecated Throws. rts-session(1) checks this. */
export const validateReplyFiles = stub("validateReplyFiles", CHECKED);
/** @deprecated Throws. rts-session(1) checks this. */
export const validateCompactRequest = stub("validateCompactRequest", CHECKED);
/** @deprecated Throws. rts-session(1) checks this. */
export const validateCompactionReport = stub("validateCompactionReport", CHECKED);

const IMPORTED = 'the export of that name from "rts-pi-worker", in content.ts';
/** @deprecated Throws. In content.ts, import it from "rts-pi-worker". */
export const contributionExtension = stub("contributionExtension", IMPORTED);
/** @deprecated Throws. In content.ts, import it from "rts-pi-worker". */
export const saveToOutbox = stub("saveToOutbox", IMPORTED);
/** @deprecated Throws. In content.ts, import it from "rts-pi-worker". */
export const safeFileName = stub("safeFileName", IMPORTED);

const BUILT_IN = "skillsDir and brokerTools in content.ts, from which rts-pi-worker makes these";
/** @deprecated Throws. The worker does this itself. */
export const loadSkillIndex = stub("loadSkillIndex", BUILT_IN);
/** @deprecated Throws. The worker does this itself. */
export const skillsExtension = stub("skillsExtension", BUILT_IN);
/** @deprecated Throws. The worker does this itself. */
export const skillsPromptBlock = stub("skillsPromptBlock", BUILT_IN);
/** @deprecated Throws. The worker does this itself. */
export const brokerToolsExtension = stub("brokerToolsExtension", BUILT_IN);
/** @deprecated Throws. The worker does this itself. */
export const speakerMemoryExtension = stub(
    "speakerMemoryExtension",
    "the option memory, whose text rts-pi-worker adds to the prompt",
);

/** @deprecated See `PiSandboxBroker`. */
export type PiBrokerOptions = unknown;
/** @deprecated See `PiDockerContainerDriver`. */
export type PiContainerDriver = unknown;
/** @deprecated See `PiDockerContainerDriver`. */
export type PiContainerSpec = unknown;
/** @deprecated See `SandboxBroker`. */
export type BrokerOptions = unknown;
/** @deprecated See `SandboxBroker`. */
export type BrokerListener = unknown;
/** @deprecated See `DockerContainerDriver`. */
export type ContainerDriver = unknown;
/** @deprecated See `DockerContainerDriver`. */
export type PrecheckContainerDriver = unknown;
/** @deprecated See `containerRunArgs`. */
export type ContainerSpec = unknown;
/** @deprecated A worker's input is the `input` that `rts-state load` prints. */
export type SandboxTurn = unknown;
/** @deprecated See rts-precheck(1). */
export type PrecheckWorkerInput = unknown;
