/* Nothing of the sealed mode's model, key, tools or servers gets into the settings. */
#include "settings.h"

#include "bounds.h"

#include "config/config.h"

static jv servers_of(jv pi, jv profile)
{
    jv servers = jv_array();
    JSON_EACH(it, json_peek(profile, "mcp")) {
        jv given = json_find(json_peek(pi, "mcp"), "name", json_str(it.value));
        if (!jv_is_valid(json_find(servers, "name", json_str(it.value))))
            json_push_take(&servers, config_server_as_mcp(given));
    }
    return servers;
}

int settings_for_profile(jv config, const char *profile, jv *ret, struct rts_err *err)
{
    jv pi = json_peek(config, "pi"), chosen = json_peek(json_peek(pi, "profiles"), profile);
    if (json_kind(chosen) != JSON_OBJECT)
        return rts_fail(err, RTS_BAD_CONFIG, "pi.profiles: has no \"%s\"", profile ?: "");

    jv settings = json_pick(config, STR_LIST("caFile", "allowHttp", "proxy", "proxyAuth", "quotas",
                                             "timeZone", "stateFile", "auditLog"));
    JV_AUTO own =
        json_pick(pi, STR_LIST("upstream", "apiKey", "oauthToken", "betas", "tools", "allowHttpMcp",
                               "maxCalls", "maxOutputTokens", "silenceTimeoutMs"));
    json_extend(&settings, own);
    json_set(&settings, "profile", profile);
    json_set(&settings, "model", json_peek(chosen, "model"));
    json_set_take(&settings, "mcp", servers_of(pi, chosen));
    json_set(&settings, "apiKeyHeader", json_has(pi, "oauthToken") ? NULL : "x-api-key");
    json_set(&settings, "callTimeoutMs", PI_LONGEST_CALL_MS);
    json_set(&settings, "maxCompactionBytes",
             json_peek(json_peek(pi, "compaction"), "maxRequestBytes"));
    json_replace_take(ret, settings);
    return 0;
}
