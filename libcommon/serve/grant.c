/* Both halves look routes up here, each for itself. */
#include "serve/grant.h"

/* An exact match, with nothing decoded or normalised: queries and dot segments match no route. */
const struct route *grant_find(const struct grant *grant, const char *target, jv *ret)
{
    for (const struct route *const *route = grant->mode->routes; *route; route++) {
        const char *name = str_after(target, (*route)->path);
        jv entry = (*route)->granted
                       ? json_find(json_peek(grant->config, (*route)->granted), "name", name)
                       : grant->config;
        if (name && ((*route)->granted || !*name) && json_kind(entry) == JSON_OBJECT) {
            *ret = entry;
            return *route;
        }
    }
    return NULL;
}
