/* The files that rts-exec adds to a sandbox's root, so that it looks like an ordinary machine. */
#pragma once

#include "base/lease.h"
#include "sandbox/sandbox.h"

#define SANDBOX_USER "sandbox"
#define SANDBOX_HOME "/tmp"

/*
 * Adds init, /etc/hosts, /etc/passwd, /etc/group and the time zone's file. Call it once `spec`
 * has its variables and the operator's mounts. Only an engine needs a `rundir`.
 */
MUST_CHECK int system_files_mount(const struct lease *rundir, struct sandbox_spec *spec,
                                  struct rts_err *err);
