/* The keeper's side of a kept child. All but keeper_stand is private to this folder. */
#pragma once

#include "proc/proc.h"

/* The keeper calls this before it forks the child. */
MUST_CHECK int keeper_prepare(void);

/* Waits until the child has ended and the owner has finished with `exit_socket`, and then exits. */
_Noreturn void keeper_run(const struct proc_spec *spec, pid_t child, int exit_socket);

/*
 * For a process that starts one sandbox after another. It forks, and returns only in the child. The
 * parent is then the keeper of every PROC_KEEP_NAMESPACE child: if we die, it kills all that we
 * have started, and calls `orphaned`.
 */
MUST_CHECK int keeper_stand(void (*orphaned)(const void *context), const void *context);
bool keeper_stands(void);
