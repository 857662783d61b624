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
