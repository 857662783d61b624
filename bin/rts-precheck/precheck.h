/* The steps of a precheck. */
#pragma once

#include "sandbox/sandbox.h"

/* Where the runtime and the worker are, under every driver. */
#define PRECHECK_DIR "/precheck"
#define PRECHECK_RUNTIME PRECHECK_DIR "/runtime"
#define PRECHECK_WORKER PRECHECK_DIR "/main.cjs"
#define PRECHECK_LIBRARIES PRECHECK_DIR "/lib"

/* Reading a request: request.c */

/* Sets the request's "script" from a file, and names its schedule after the file if need be. */
MUST_CHECK int request_add_script(jv *request, const char *path, struct rts_err *err);

/*
 * Checks a request and fills in its defaults, with "firedAt" in UTC and "today". Its "servers"
 * become the grant, in the form of the config's. "script" may still be absent.
 */
MUST_CHECK int request_settle(jv *request, jv config, bool host, struct rts_err *err);

/* What may be known of the grant inside the sandbox: [{"name", "tools"}]. */
jv request_public_grant(jv request);

/* Finding a runtime: runtime.c */

/* Mounts the runtime, its libraries and the worker, and asks for what that runtime needs. */
MUST_CHECK int runtime_mount(jv section, struct sandbox_spec *spec, struct rts_err *err);

/* Running it: run.c */

/* Gives the decision, which a script that fails still makes. */
MUST_CHECK int precheck_run(jv config, jv request, bool host, bool show_console, jv *reply,
                            struct rts_err *err);

/* Judging what came out: verdict.c. No I/O happens here. */

/* The line of the worker's stdout that holds its result; empty if there is none. */
struct span verdict_find_line(struct span out);

/* The decision of a worker that has exited, or else why there is none. */
MUST_CHECK int verdict_read(const struct proc_io *io, bool under_rlimits, jv *ret,
                            struct rts_err *err);

/* Whether a failure is the script's doing, and so a reason to wake the agent. */
bool verdict_blames_script(const struct rts_err *failure);
jv verdict_of_failure(const struct rts_err *failure);

/* For the model that writes the script: describe.c */
jv precheck_describe(jv config, jv request);
