// The plugin: ties the installation, the claim and the commands to a pi-roundtable host.
import {
    type ChannelKey,
    type Contribution,
    definePlugin,
    type Logger,
    type PluginContext,
    type RoundtablePlugin,
    type ServiceKey,
    serviceKey,
} from "pi-roundtable";
import { DISCORD } from "pi-roundtable/discord";
import { messageOf, RtsError } from "../client/error.ts";
import { scrubDiagnostic } from "../text/scrub.ts";
import { SandboxChannelStore } from "./channel-store.ts";
import { sandboxClaim } from "./claim.ts";
import { sandboxCommands } from "./commands.ts";
import { hostProblem } from "./host-version.ts";
import { Installation } from "./installation.ts";
import { refuseSeams, type SandboxRuntimeOptions } from "./options.ts";
import { SandboxRuntime } from "./runtime.ts";

export interface SandboxOptions extends SandboxRuntimeOptions {
    stateFile?: string;
    /** Seeds the first state file only. */
    initialChannels?: readonly ChannelKey[];
    /** Whose login of the host's is the key, if there is no `apiKey`; by default "openai". */
    provider?: string;
    /** The most messages that one reply may take; by default 10. */
    maxReplyMessages?: number;
}

export interface SandboxService {
    channels: SandboxChannelStore;
    runtime: SandboxRuntime;
}

export const SANDBOX: ServiceKey<SandboxService> = serviceKey("sandbox.channels");

/** A guest who is refused or stopped is routine, and a host may page its owner for an error. */
const ROUTINE_CODES = ["quota", "busy", "too_large", "cancelled"];

function logFailure(logger: Logger, channel: ChannelKey, error: unknown): void {
    const code = error instanceof RtsError ? error.code : "system";
    // The programs keep secrets out of their messages; anything else might not have.
    const cause = error instanceof RtsError ? error.message : scrubDiagnostic(messageOf(error));
    const level = ROUTINE_CODES.includes(code) ? "info" : "error";
    logger[level]({ channel, code, cause }, "sandbox gave no reply");
}

function setUp(options: SandboxOptions, context: PluginContext): Contribution {
    const { logger, services } = context;
    const { provider = "openai", maxReplyMessages, ...rest } = options;
    const installation = new Installation(
        { onWarning: (warning) => logger.warn({ warning }, "sandbox warning"), ...rest },
        { login: () => context.apiKey(provider), timeZone: context.env.timeZone },
    );
    const { rts, stateFile } = installation;
    const channels = new SandboxChannelStore(stateFile, [], rts);
    const runtime = new SandboxRuntime(installation);
    const claim = sandboxClaim({
        channels,
        runtime,
        surfaces: context.surfaces,
        reportFailure: (channel, error) => logFailure(logger, channel, error),
        maxReplyMessages,
    });

    services.provide(SANDBOX, { channels, runtime });
    const discord = services.find(DISCORD);
    discord?.commands.add(sandboxCommands(discord.guard, channels, context.queue));

    logger.info({ config: rts.config }, `sandbox ready; give rts commands --config ${rts.config}`);
    const problem = hostProblem();
    if (problem) logger.error({}, problem);
    return {
        channels: [claim],
        services: [
            { name: "sandbox-runtime", busy: () => runtime.busy(), stop: () => runtime.dispose() },
        ],
    };
}

export function sandbox(options: SandboxOptions): RoundtablePlugin {
    refuseSeams(options);
    return definePlugin({
        name: "sandbox",
        provides: [SANDBOX],
        setup: (context) => setUp(options, context),
    });
}
