/* The commands of rts-state. */
#pragma once

#include "json/json.h"

struct call {
    jv config;
    const char *channel; /* the checked operand, for a command that takes one */
    jv input;            /* stdin, for a command that reads it */
};

/* Sets the result's keys in *reply, which already has "ok". */
typedef int command_fn(const struct call *call, jv *reply, struct rts_err *err);

/* channels.c */
command_fn command_on, command_off, command_status, command_list;
/* memory.c */
command_fn command_notes, command_history, command_fresh;
/* gc.c */
command_fn command_gc;
/* admit.c */
command_fn command_admit;
/* steps.c */
command_fn command_load, command_commit;
