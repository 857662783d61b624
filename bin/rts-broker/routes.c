/* The modes. */
#include "routes.h"
#include "bounds.h"

static const struct route *const turn_routes[] = { &route_model, &route_tools, &route_mcp, NULL };
static const struct route *const precheck_routes[] = { &route_precheck_mcp, NULL };

static const struct mode modes[] = {
    {
        .name = "turn",
        .routes = turn_routes,
        .max_body_bytes = RTS_MAX_BROKER_BODY_BYTES,
        .max_answer_bytes = RTS_MAX_BROKER_ANSWER_BYTES,
        .busy_status = 429,
        .failure_status[RTS_QUOTA] = 429,
    },
    {
        .name = "precheck",
        .routes = precheck_routes,
        .max_body_bytes = BROKER_MAX_PRECHECK_BODY_BYTES,
        .max_answer_bytes = RTS_MAX_BROKER_ANSWER_BYTES,
        .any_header = true,
        .refusals_count = true,
        .busy_status = 409,
    },
};

const struct mode *mode_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(modes); i++)
        if (str_eq(name, modes[i].name))
            return &modes[i];
    return NULL;
}
