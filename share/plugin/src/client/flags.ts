// From a caller's options to a program's flags. The program checks their values.
import { badConfig } from "./error.ts";

export function flag(name: string, value: string | number | boolean | undefined): string[] {
    if (value === undefined || value === false) return [];
    return value === true ? [name] : [name, String(value)];
}

export function flags(name: string, values: readonly string[] = []): string[] {
    if (!Array.isArray(values)) throw badConfig(`the option for ${name} must be a list`);
    return values.flatMap((value) => [name, value]);
}

/** For options that a flag has the name of: maxResults is --max-results. */
export function namedFlags<T extends object>(options: T, keys: readonly (keyof T & string)[]) {
    const kebab = (key: string) => key.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    return keys.flatMap((key) => flag(`--${kebab(key)}`, options[key] as string | undefined));
}

/** A misspelt `readOnly` or `allow` must not leave a tool open. */
export function refuseUnknown(what: string, options: object, known: readonly string[]): void {
    if (typeof options !== "object" || options === null)
        throw badConfig(`${what}: must be an object`);
    const unknown = Object.keys(options).find((key) => !known.includes(key));
    if (unknown !== undefined)
        throw badConfig(`${what}: ${JSON.stringify(unknown)} is not one of ${known.join(", ")}`);
}
