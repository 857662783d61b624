/* The guests' docs, file and shell tools, in the monitor. Each call is one rts-fs or rts-exec. */
#pragma once

#include "proc/proc.h"
#include "serve/monitor.h"

/*
 * Carries out and records a call: guest.c. *ret is its text. A failure with a `reason` is a
 * refusal, whose message is for the model; any other is the operator's.
 */
MUST_CHECK int guest_call(struct call *call, jv input, jv *ret, struct rts_err *err);

/* One for each section: guest_files.c, guest_shell.c */
typedef int guest_tool_fn(struct call *call, jv input, jv *ret, struct rts_err *err);
guest_tool_fn guest_docs, guest_files, guest_shell;

/* Fails as bad_config if rts-exec does not take the shell's rules. */
MUST_CHECK int guest_check_shell(const struct call *call, struct rts_err *err);

/* Asks the host's `approve` callback. With no host, nothing is approved. */
MUST_CHECK int guest_approve(struct call *call, jv input, struct rts_err *err);

/* Adds --root with the channel's folder, which it makes, and the folder's quota. */
MUST_CHECK int guest_add_folder(const struct call *call, struct strv *argv, struct rts_err *err);

/* Adds `flag`=ITEM for each string of `list`. */
void guest_add_each(struct strv *argv, const char *flag, jv list);

/* Runs our program argv[0] on `input`, and gives its result if that is "ok". */
MUST_CHECK int guest_run(const struct call *call, const struct strv *argv, jv input, jv *ret,
                         struct rts_err *err);
