/* The modes. */
#include "routes.h"

#include "bounds.h"

#include "pi/relay.h"

#define ANY_TIME &route_ready, &route_config, &route_next, &route_mcp_tools

static const struct route *const idle_routes[] = { ANY_TIME, NULL };
static const struct route *const startup_routes[] = { ANY_TIME, &route_mcp_startup, NULL };
static const struct route *const turn_routes[] = {
    ANY_TIME,      &route_messages, &route_count_tokens, &route_tools,  &route_mcp,
    &route_result, &route_progress, &route_compact,      &route_report, NULL,
};

/* Clients retry 408, 409, 429 and 5xx from a model's route, so what cannot get better has none. */
/* clang-format off */
#define PI_MODE(table) { \
    .name = "pi", \
    .routes = (table), \
    .max_body_bytes = PI_MAX_BODY_BYTES, \
    .max_body_values = RELAY_MAX_BODY_VALUES, \
    .max_answer_bytes = PI_MAX_ANSWER_BYTES, \
    .any_header = true, \
    .any_credential = true, \
    .asks_first = true, \
    .failure_status = { \
        [RTS_BAD_REQUEST] = 400, [RTS_QUOTA] = 402, [RTS_REFUSED] = 403, \
        [RTS_WORKER_FAILED] = 409, [RTS_CANCELLED] = 410, [RTS_TOO_LARGE] = 413, \
    }, \
}
/* clang-format on */

const struct mode mode_idle = PI_MODE(idle_routes);
const struct mode mode_startup = PI_MODE(startup_routes);
const struct mode mode_turn = PI_MODE(turn_routes);

const struct mode *mode_named(const char *name)
{
    return str_eq(name, mode_turn.name) ? &mode_turn : NULL;
}
