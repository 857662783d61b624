// Where a shell tool's commands run: their files, variables, limits and network. See rts-exec(1).
import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type ProgramOptions, warn } from "./config.ts";
import type { CredentialBroker } from "./credential-broker.ts";
import { badConfig } from "./error.ts";
import { flag, flags, namedFlags, refuseUnknown } from "./flags.ts";
import type { ContainerLimits } from "./guest-tools.ts";
import { runSync } from "./run-sync.ts";
import { programOptions } from "./tool.ts";

export interface ShellSandboxOptions extends ProgramOptions {
    /** Where commands start, relative to the root. */
    cwd?: string | undefined;
    /** The model can read these, and the inherited ones. */
    env?: Readonly<Record<string, string>> | undefined;
    /** The names of ours to copy. `true`, for all of them, needs `unsandboxedHostShell`. */
    inheritEnv?: readonly string[] | boolean | undefined;
    /** By default none, or what `broker` allows. "default" is the host's, loopback included. */
    network?: "none" | "default" | { allow: readonly string[] } | undefined;
    /** The command's only way out. With `network.allow`, that list replaces the broker's `allow`. */
    broker?: CredentialBroker | undefined;
    /** By default "docker" if there is an image, and otherwise "bwrap". */
    driver?: "bwrap" | "docker" | "podman" | undefined;
    image?: string | undefined;
    limits?: (ContainerLimits & { tmpMb?: number }) | undefined;
    /** Show the root at this path, such as "/workspace", in place of its own. */
    at?: string | undefined;
    /** More paths to show, read-only, each `SRC` or `SRC:DST`. */
    mounts?: readonly string[] | undefined;
    quotaBytes?: number | undefined;
    quotaFiles?: number | undefined;
    runRoot?: string | undefined;
    /** Run commands on the host, with everything that this account can reach. */
    unsandboxedHostShell?: boolean | undefined;
}

export interface Launch {
    args: string[];
    env: NodeJS.ProcessEnv;
}

const NAMED = [
    "cwd",
    "image",
    "at",
    "quotaBytes",
    "quotaFiles",
    "runRoot",
    "unsandboxedHostShell",
] as const;
const OTHERS = ["env", "inheritEnv", "network", "broker", "driver", "limits", "mounts"];
export const SANDBOX_OPTIONS = [...NAMED, ...OTHERS];

const LIMITS = ["memoryMb", "cpus", "pids", "tmpMb"] as const;
/** In rts-exec's own environment, these would change what it does. None is a secret. */
const STEERING =
    /^(?:PATH|HOME|TMPDIR|LOCPATH|GCONV_PATH|(?:LD|GLIBC|MALLOC|XDG|RTS|DBUS|DOCKER|CONTAINERS?)_.*)$/;

function limitFlags({ limits = {} }: ShellSandboxOptions): string[] {
    refuseUnknown("limits", limits, [...LIMITS, "require"]);
    if (![undefined, "cgroup", "none"].includes(limits.require))
        throw badConfig('limits.require: must be "cgroup" or "none"');
    return [
        ...namedFlags(limits, LIMITS),
        ...flag("--require-cgroup", limits.require === "cgroup"),
    ];
}

/** The check of a config, which needs a model and calls none, is what knows a host's syntax. */
function checkHosts(allow: readonly string[], options: ProgramOptions): void {
    const config = { model: "none", modelUrl: "http://127.0.0.1/", egress: { allow } };
    runSync({ program: "rts-broker", args: ["--check"] }, { ...programOptions(options), config });
}

function networkFlags(options: ShellSandboxOptions): string[] {
    const { network, broker, unsandboxedHostShell } = options;
    if (typeof network !== "object") {
        if (broker && network !== undefined)
            throw badConfig(`broker: does not go with the network ${JSON.stringify(network)}`);
        return flag("--network", network);
    }
    refuseUnknown("network", network, ["allow"]);
    if (unsandboxedHostShell) throw badConfig("network: only a sandbox can keep to an allow list");
    checkHosts(network.allow, options);
    if (!broker) warn(options, "network.allow needs a broker; commands will have no network");
    return [];
}

/** A command line is public, so values travel in the environment where they can. */
function variables({ env = {}, inheritEnv, broker, unsandboxedHostShell }: ShellSandboxOptions) {
    const given = Object.entries({ ...env, ...(unsandboxedHostShell && broker?.env) });
    for (const [name, value] of given)
        if (typeof value !== "string" || value.includes("\0"))
            throw badConfig(`env.${name}: must be a string without NUL`);
    const steering = given.filter(([name]) => STEERING.test(name));
    const carried = Object.fromEntries(given.filter(([name]) => !STEERING.test(name)));
    const args = [
        ...(inheritEnv === true ? ["--inherit-all-env"] : []),
        ...flags("--inherit-env", typeof inheritEnv === "boolean" ? [] : inheritEnv),
        ...flags("--inherit-env", Object.keys(carried)),
        ...steering.flatMap(([name, value]) => ["--env", `${name}=${value}`]),
    ];
    return { args, env: carried };
}

/** The flags and the added variables that every command is run with. */
export function sandboxLaunch(root: string, options: ShellSandboxOptions): Launch {
    const { args, env } = variables(options);
    return {
        args: [
            ...flag("--root", root),
            ...namedFlags(options, NAMED),
            ...flag("--driver", options.driver ?? (options.image && "docker")),
            ...flags("--mount", options.mounts),
            ...limitFlags(options),
            ...networkFlags(options),
            ...args,
        ],
        env,
    };
}

/** Each command has a proxy of its own, so that no connection outlasts it. */
export async function withEgress<T>(
    { broker, network, unsandboxedHostShell }: ShellSandboxOptions,
    use: (flags: string[]) => Promise<T>,
): Promise<T> {
    if (!broker || unsandboxedHostShell) return use([]);
    const socket = join(tmpdir(), `rts-egress-${randomUUID()}`);
    const { allow } = typeof network === "object" ? network : broker;
    const listener = await broker.listen({ socket, allow });
    try {
        return await use(["--egress", socket]);
    } finally {
        await listener.close();
    }
}
