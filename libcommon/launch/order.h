/* What a monitor or a proxy is started with, under --attached. */
#pragma once

#include "store/store.h"

enum {
    ORDER_CONTROL_FD = 3, /* to the program that started it, which reads its report here */
    ORDER_PEER_FD,        /* a monitor's link to its front, or a proxy's listening socket */
    ORDER_MESSAGE_FD,
    ORDER_KEYS_FD,
    ORDER_IMAGES_FD,
    ORDER_DATABASE_FD,
    ORDER_FD_COUNT,
};

struct broker_order {
    const struct plan *plan;
    const struct job *job;
    int keys; /* from broker_take_keys */
    deadline_t deadline;
    bool has_host;        /* it gets our stdin and stdout, to talk to the program that spawned us */
    const char *trace_id; /* ties the turn's lines together in the audit log */
    int64_t max_output_tokens; /* 0 is the job's */
    /* In a shared store, these are the `place.claim` and the `copy` of the turn's channel. */
    struct store_claim claim;
    const char *copy;
};

/* Whether the monitor first sends its owner the "mcp" of the worker's input. */
static inline bool order_has_tools_described(const struct broker_order *order)
{
    return order->job->kind == JOB_TURN && job_has_pins(order->job);
}

/* A sealed file with the order, or a negative errno. */
MUST_CHECK int order_write(const struct broker_order *order);

/* Fails as `usage` unless another rts program has started this one. */
MUST_CHECK int order_check_attached(struct rts_err *err);

/* Reads the order, and puts the job's secrets in our environment. `ret` borrows from `plan`. */
MUST_CHECK int order_read(struct plan *plan, struct broker_order *ret, struct rts_err *err);
