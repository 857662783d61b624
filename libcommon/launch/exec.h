/* How a monitor asks rts-exec for a sandbox, for a guest's command or for an MCP server. */
#pragma once

#include "launch/broker.h"

/* Appends the flags for the plan's driver, time zone and run directory, and for these limits. */
void exec_add_sandbox(const struct plan *plan, const struct sandbox_plan *sandbox,
                      struct strv *argv);

/*
 * Starts a proxy for `order`, with its job's secrets from our environment, and appends the flag
 * that leads to it. Release `proxy` even after a failure.
 */
MUST_CHECK int exec_add_proxy(struct broker_order order, struct broker *proxy, struct strv *argv,
                              struct rts_err *err);

/* Appends what our own programs need of our environment. That holds no secret. */
void exec_environment(struct strv *env);
