// collectPiAttachments: rts-session(1) downloads and saves; the host's hooks run here.
import { dirname, resolve } from "node:path";
import {
    type Attachment,
    type AttachmentFailure,
    type AttachmentOptions,
    type FetchedAttachments,
    fetchAttachments,
    type PiImage,
    plainAttachment,
    type SavedAttachment,
} from "../../client/attachments.ts";
import type { RtsOptions } from "../../client/config.ts";
import { badConfig, RtsError } from "../../client/error.ts";
import type { Awaitable } from "../../client/host-calls.ts";
import type { RunOptions } from "../../client/run.ts";

/** The part of the host's InboundMessage that is read. */
export interface PiAttachmentMessage {
    messageId: string;
    attachments: readonly Attachment[];
    reference?: { attachments?: readonly Attachment[] | undefined } | undefined;
}

export interface PiAttachmentOptions extends RunOptions, AttachmentOptions {
    /** Gets a stranger's bytes. Without it, an image is passed on as it is. */
    prepareImage?(data: Uint8Array, mimeType: string): Awaitable<PiImage>;
    /** Gives other words for a failure: an RtsError, or what `prepareImage` threw. */
    describeFailure?(error: unknown): string | undefined;
}

type Failure = Omit<AttachmentFailure, "code">;

export interface PiAttachments {
    files: SavedAttachment[];
    failures: Failure[];
    images: PiImage[];
}

/** By partyDir, since the original's signature has no place for a runtime. */
const installations = new Map<string, RtsOptions>();
const partyDirOf = (attachmentDir: string) => dirname(dirname(dirname(resolve(attachmentDir))));

/** From now on, that runtime's account, authorities and disk quota hold for its channels' files. */
export function recordInstallation(attachmentDir: string, rts: RtsOptions): void {
    installations.set(partyDirOf(attachmentDir), rts);
}

function listOf({ attachments, reference }: PiAttachmentMessage): Attachment[] {
    const marked = (list: readonly Attachment[], fromReference: boolean) =>
        list.map((attachment) => ({ ...plainAttachment(attachment), fromReference }));
    return [...marked(attachments, false), ...marked(reference?.attachments ?? [], true)];
}

async function applyHooks(
    { files, failures, images }: FetchedAttachments,
    options: PiAttachmentOptions,
): Promise<PiAttachments> {
    const result: PiAttachments = { files, failures: [], images: [] };
    const addFailure = ({ name, reason, fromReference }: Failure, error: unknown) =>
        result.failures.push({
            name,
            reason: options.describeFailure?.(error) ?? reason,
            fromReference,
        });
    for (const failure of failures)
        addFailure(failure, new RtsError({ code: failure.code, message: failure.reason }));
    for (const { data, mimeType, file } of images) {
        try {
            const prepared = await options.prepareImage?.(Buffer.from(data, "base64"), mimeType);
            result.images.push(prepared ?? { data, mimeType });
        } catch (error) {
            const record = files.find((saved) => saved.file === file) as SavedAttachment;
            addFailure({ ...record, reason: "the image could not be decoded" }, error);
        }
    }
    return result;
}

/** A file that cannot be had is among the `failures`. Rejects if it is cancelled or cannot start. */
export async function collectPiAttachments(
    message: PiAttachmentMessage,
    dir: string,
    options: PiAttachmentOptions = {},
): Promise<PiAttachments> {
    if ((options as { fetchImpl?: unknown }).fetchImpl !== undefined)
        throw badConfig(
            "fetchImpl: rts-safefetch makes the calls, in another process; serve the files " +
                "from a public address in a network namespace of your own",
        );
    const attachments = listOf(message);
    if (attachments.length === 0) return { files: [], failures: [], images: [] };
    const rts = { config: {}, ...installations.get(partyDirOf(dir)), ...options };
    const fetched = await fetchAttachments({ messageId: message.messageId, attachments }, dir, rts);
    return applyHooks(fetched, options);
}
