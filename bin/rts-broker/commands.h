/* The ways to run rts-broker. */
#pragma once

#include "plan/plan.h"

/*
 * Serves the rts program that started this one, and returns the exit status. It also says whether
 * this process is fit to serve another turn.
 */
int command_attached(bool *ret_is_reusable);

/* As a pipeline step: serves the request on stdin while `argv` runs. */
MUST_CHECK int command_wrap(struct plan *plan, const char *const *argv, jv *reply,
                            struct rts_err *err);

/* Checks the parts of the config that only a broker can judge. */
MUST_CHECK int command_check(const struct plan *plan, jv *reply, struct rts_err *err);

/* Asks an MCP server, given by its name in the config or by its URL, for its tools. */
MUST_CHECK int command_list_tools(struct plan *plan, const char *wanted, jv *reply,
                                  struct rts_err *err);

/* Pins that server's tools as they now are. With a `digest`, only if the changes still have it. */
MUST_CHECK int command_accept_tools(struct plan *plan, const char *wanted, const char *digest,
                                    jv *reply, struct rts_err *err);

/* Asks the model's endpoint which models it has. */
MUST_CHECK int command_list_models(const struct plan *plan, jv *reply, struct rts_err *err);

/* --attached ROLE, for rts-serve. Returns the exit status: resident.c */
int command_resident(const char *role);
