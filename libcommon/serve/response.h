/* What a connection sends to its guest, in the serving half. */
#pragma once

#include "serve/connection.h"

/* Queues c->status with c->answer. A failure's `answer` is what the route may explain of it. */
enum MHD_Result response_queue_whole(struct connection *c);

/* Queues the answer that c->frames_head begins, to be fetched as fast as the guest reads it. */
enum MHD_Result response_queue_frames(struct connection *c);
