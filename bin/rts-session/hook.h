/* One question to a hook of the config, which the host or a command answers while the loop runs. */
#pragma once

#include "output.h"

#include "proc/proc.h"

enum hook_state {
    HOOK_UNUSED,
    HOOK_ASKED,
    HOOK_ANSWERED,  /* with `value` */
    HOOK_FAILED,    /* with `failure` */
    HOOK_WITHDRAWN, /* the host was told to cancel, and has not answered since */
};

/* Starts as { 0 }. */
struct hook {
    enum hook_state state;
    jv value; /* from a command, its output as a string */
    struct rts_err failure;

    struct output *output;
    char *id;      /* of the call to the host */
    char *program; /* or of the command */
    struct proc proc;
    struct proc_io io;
};

/* `call` names its caller, from whom a command's environment is made. It may fail at once. */
void hook_ask(struct hook *hook, struct output *output, jv source, jv call);

/* Whether `answer`, a line from the host, was for this hook. */
bool hook_take_answer(struct hook *hook, jv answer);

/* While this holds, poll proc.leash and io.out_fd, and call the two below when they are ready. */
static inline bool hook_runs_command(const struct hook *hook)
{
    return hook->state == HOOK_ASKED && hook->program;
}
void hook_read_output(struct hook *hook);
void hook_take_exit(struct hook *hook);

/* Kills the command, or tells the host to cancel. Harmless in any state. */
void hook_withdraw(struct hook *hook);

/* Withdraws it, and leaves it as { 0 }. */
void hook_free(struct hook *hook);
