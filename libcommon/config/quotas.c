/* The config's "quotas" entries. */
#include "config/keys.h"

#include <sys/param.h>

static const struct field quota_keys[] = {
    { "per", F_STRING, .required = true, .choices = STR_LIST("principal", "channel", "all") },
    { "window", F_STRING, .required = true, .choices = STR_LIST("minute", "hour", "day", "month") },
    { "turns", F_INT },
    { "tokens", F_INT },
    { 0 },
};

static int refine_quota(jv *quota, struct rts_err *err)
{
    if (json_has(*quota, "turns") || json_has(*quota, "tokens"))
        return 0;
    return rts_fail(err, RTS_BAD_REQUEST, "needs \"turns\", \"tokens\" or both");
}

const struct field config_quota = { .type = F_OBJECT,
                                    .fields = quota_keys,
                                    .refine = refine_quota };

void config_fit_context_to_quotas(jv *config, int64_t least_bytes)
{
    int64_t bytes = json_get_int(*config, "maxContextBytes", 0);
    int64_t output = json_get_int(*config, "maxOutputTokens", 0);
    JSON_EACH(it, json_peek(*config, "quotas"))
        if (json_has(it.value, "tokens"))
            bytes = MIN(bytes, (json_get_int(it.value, "tokens", 0) - output) / 2);
    json_set(config, "maxContextBytes", MAX(bytes, MAX(least_bytes, RTS_MIN_CONTEXT_JSON_BYTES)));
}
