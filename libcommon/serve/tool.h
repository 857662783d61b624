/* Host tools, in the monitor. The tool is call->entry. */
#pragma once

#include "serve/monitor.h"

/* {"text", "refused":true?} */
jv tool_answer(struct span text, bool refused);

/* Runs its "command" on `input`. Exit status 0 gives such an answer, and 1 a refusal. */
MUST_CHECK int tool_run_command(struct call *call, jv input, jv *ret, struct rts_err *err);

/* Calls the host, with `details` such as "input". Gives its answer, unless that is an error. */
MUST_CHECK int tool_ask_host(struct call *call, jv details, jv *ret, struct rts_err *err);
