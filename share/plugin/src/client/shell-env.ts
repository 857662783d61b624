// A command's variables, and rts-exec's own, which hold none of our other secrets.
import { badConfig } from "./error.ts";
import { flag, flags } from "./flags.ts";
import type { ShellSandboxOptions } from "./shell-sandbox.ts";

/** These change what rts-exec or its loader does. None is a secret. */
const OWN = /^(?:PATH|HOME|TMPDIR|LOCPATH|GCONV_PATH|(?:LD|GLIBC|MALLOC|XDG|RTS|DBUS)_.*)$/;
/** Likewise for a container engine. By name, since DOCKER_PASSWORD is a secret. */
const ENGINE =
    /^(?:DOCKER_(?:HOST|CONTEXT|CONFIG|API_VERSION)|CONTAINER_(?:HOST|CONNECTION)|CONTAINERS_.*)$/;
const steers = (name: string) => OWN.test(name) || ENGINE.test(name);
/** What else rts-exec hands to a shell on the host. */
const HOST_SHELL = /^(?:USERPROFILE|TEMP|TMP|LANG|LC_.*|TERM)$/;

function givenVariables({ env, broker, unsandboxedHostShell }: ShellSandboxOptions) {
    const given = Object.entries({ ...env, ...(unsandboxedHostShell && broker?.env) });
    for (const [name, value] of given)
        if (typeof value !== "string" || value.includes("\0"))
            throw badConfig(`env.${name}: must be a string without NUL`);
    return given;
}

/** A command line is public, so a value travels in rts-exec's environment unless it steers it. */
export function shellVariables(options: ShellSandboxOptions) {
    const { inheritEnv = [] } = options;
    const names = typeof inheritEnv === "boolean" ? [] : inheritEnv;
    const given = givenVariables(options);
    const steering = given.filter(([name]) => steers(name));
    const carried = Object.fromEntries(given.filter(([name]) => !steers(name)));
    const args = [
        ...flag("--inherit-all-env", inheritEnv === true),
        ...flags("--inherit-env", names),
        ...flags("--inherit-env", Object.keys(carried)),
        ...steering.flatMap(([name, value]) => ["--env", `${name}=${value}`]),
    ];
    const isNeeded = (name: string) =>
        inheritEnv === true || names.includes(name) || steers(name) || HOST_SHELL.test(name);
    const needed = Object.entries(process.env).filter(([name]) => isNeeded(name));
    return { args, env: { ...Object.fromEntries(needed), ...carried } };
}
