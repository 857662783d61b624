/*
 * Starting and stopping a broker, or a guest's proxy, without linking what they link. A broker is
 * two processes: a front that reads the worker's bytes, and a monitor that holds the keys.
 */
#pragma once

#include "base/lease.h"
#include "launch/front.h"
#include "launch/order.h"

/* Starts as { 0 }. */
struct broker {
    char *socket_path;
    struct lease rundir;
    struct proc monitor;
    int control; /* the monitor serves until we shut this socket down, or die */
    struct front front;
    struct confined fronts; /* after broker_clear, a fork server makes each front */
    int link;         /* the monitor's end of its link to the front, until the monitor has it */
    int forked;       /* to a monitor from a fork server, in place of `monitor` */
    bool is_reusable; /* after broker_stop: such a monitor is fit to serve another turn */
};

/*
 * Moves the secrets of `count` jobs from our environment into a file for `order.keys`, and wipes
 * every other secret that the plan names. Returns a descriptor, or -1.
 */
MUST_CHECK int broker_take_keys(const struct plan *plan, const struct job *jobs, size_t count,
                                struct rts_err *err);

/* Appends the environment of a broker, which has no secret. */
void broker_environment(bool starts_sandboxes, struct strv *env);

/*
 * Starts a sealed turn's broker before its turn is known. Its monitor comes from the fork server
 * `monitors`, and learns of its job and its keys in broker_start. Release `ret` even after a
 * failure.
 */
MUST_CHECK int broker_prepare(const char *run_root, const char *format, int monitors,
                              struct broker *ret, struct rts_err *err);

/* Whether broker_start has succeeded. */
static inline bool broker_has_order(const struct broker *broker)
{
    return broker->socket_path && broker->control >= 0;
}

/*
 * Starts what the job needs. The socket accepts connections on return, while the programs are still
 * loading. `format` is as for front_start. With a format, our waits are cancelled if the monitor
 * ends before broker_stop. Release `ret` even after a failure.
 */
MUST_CHECK int broker_start(const struct broker_order *order, const char *format,
                            struct broker *ret, struct rts_err *err);

/*
 * If a sealed turn has tools that are pinned, waits until the monitor has described them, and puts
 * that in the worker's input. If this fails, broker_stop may know more.
 */
MUST_CHECK int broker_describe_tools(struct broker *broker, const struct broker_order *order,
                                     jv *input, struct rts_err *err);

/*
 * Call this once the worker has ended with `r`. Cancels any call in flight, and gives the monitor's
 * report, with what front_collect gives under "result". Returns `r`, unless the broker has itself
 * failed, which explains more.
 */
MUST_CHECK int broker_stop(struct broker *broker, int r, jv *ret, struct rts_err *err);

/*
 * Ends the front and removes the socket of a broker that is reusable. It keeps its monitor and its
 * empty directory for the next broker_prepare.
 */
void broker_clear(struct broker *broker);

/* Returns when its processes and its directory are gone. */
void broker_release(struct broker *broker);
#define AUTO_BROKER CLEANUP(broker_release) struct broker
