/* What the client's messages mean. */
#pragma once

#include "calls.h"

/* Starts as { .toolbox, .out.fd }. */
struct server {
    const struct toolbox *toolbox;
    struct line_writer out;
    struct calls calls;
    /* What the handshake of the older era has settled. */
    bool is_initialized, can_ask;
};

/* Handles every whole line that `in` has. */
void protocol_read(struct server *server, struct line_reader *in);
