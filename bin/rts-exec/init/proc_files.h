/* Gives a command the harmless files of /proc/PID, after restrict_proc has hidden all of them. */
#pragma once

#include <stdint.h>

/*
 * From now on, when a child of ours opens a file for reading, the call waits for proc_files_serve.
 * Returns a descriptor that is readable while a call waits, or -1 if the kernel cannot do this.
 */
int proc_files_intercept(void);

/* Answers one waiting call. */
void proc_files_serve(int calls);

/*
 * Cuts up a path of the form /proc/{self,PID}[/task/TID]/NAME, and returns what follows the
 * process. *ret_pid is 0 for "self". Returns NULL for any other path, and for init's own files.
 */
const char *proc_files_parse(char *path, int64_t *ret_pid);
