/* A monitor's steps for each request, which sealed turns, prechecks and Pi all go through. */
#pragma once

#include "front/link.h"
#include "monitor/call.h"

/* A monitor with the order's identity, deadline and budget. It borrows from both arguments. */
struct monitor monitor_make(const struct broker_order *order, const struct grant *grant);
void monitor_free(struct monitor *monitor);
#define AUTO_MONITOR CLEANUP(monitor_free) struct monitor

/* Fails as bad_config if some endpoint of the job could never work. It sends nothing. */
MUST_CHECK int monitor_check_job(const struct job *job, bool has_host, struct rts_err *err);

/* A note from the front. Starts as NO_NOTE. */
struct note {
    jv json;
    const struct permit *permit; /* NULL only for a refusal of what was not granted */
    int fd;                      /* a call's socket, or -1 for a refusal */
    size_t bytes;                /* of a call's body */
};
#define NO_NOTE ((struct note){ .fd = -1 })

void note_free(struct note *note);
#define AUTO_NOTE CLEANUP(note_free) struct note

/* Returns 1 with a note, 0 if there is none yet, or -1 if the front is gone or misbehaves. */
MUST_CHECK int monitor_read_note(const struct grant *grant, int link, struct note *ret,
                                 struct rts_err *err);

/* Decides whether a call goes ahead, and spends one of maxCalls on it. */
struct refusal monitor_admit(struct monitor *monitor, const struct note *note);

/* Records a refusal, ours or the front's, and answers the call if it is ours. */
void monitor_refuse(struct monitor *monitor, const struct note *note, struct refusal refusal,
                    struct rts_err *err);

/*
 * Has the front send an admitted call, and then rebuilds, carries out, audits and answers it.
 * Returns 1 if the front never sent it, which is no failure.
 */
MUST_CHECK int monitor_answer(struct monitor *monitor, const struct note *note,
                              struct rts_err *err);

/* Writes one line to the audit log for the refusals that got none. */
void monitor_audit_flood(struct monitor *monitor, struct rts_err *err);

/* {"ok":true, "model"?, "usage", "served", "called"?, "tools"?, "failure"?, "sizes"?, "shown"?} */
jv monitor_report(const struct monitor *monitor);
