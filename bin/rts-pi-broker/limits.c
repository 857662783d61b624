/* What a request may cost. The worker may ask for less than the host has judged, never for more. */
#include "request.h"

#include "bounds.h"

#include <sys/param.h>

static const char *const efforts[] = { "low", "medium", "high", "xhigh", "max", NULL };

static const struct level {
    const char *name, *top_effort;
    int64_t top_budget;
    const char *unstated_effort; /* where the API's own default is above top_effort */
} levels[] = {
    { "low", "low", 2048, "low" },
    { "medium", "medium", 8192, "medium" },
    { "high", "high", 16384, NULL },
    { "xhigh", "max", 32768, NULL },
};

static const struct level *level_of(jv settings)
{
    for (size_t i = 0; i < ARRAY_LEN(levels); i++)
        if (str_eq(json_get_str(settings, "thinking"), levels[i].name))
            return &levels[i];
    return &levels[0];
}

jv limits_known_effort(jv output_config)
{
    const char *effort = json_get_str(output_config, "effort");
    return str_in(effort, efforts) ? JSON_OBJECT_OF("effort", effort) : jv_invalid();
}

/* Of a request or of a system message. */
static void cap_effort(jv *holder, const struct level *level, const char *unstated)
{
    const char *asked = json_get_str(json_peek(*holder, "output_config"), "effort") ?: unstated;
    const char *const *lower = efforts;
    while (!str_eq(*lower, asked) && !str_eq(*lower, level->top_effort))
        lower++;
    if (asked)
        json_set_take(holder, "output_config", JSON_OBJECT_OF("effort", *lower));
}

static int64_t thinking_budget(jv request)
{
    return json_get_int(json_peek(request, "thinking"), "budget_tokens", 0);
}

void limits_apply(jv settings, jv *request)
{
    const struct level *level = level_of(settings);
    JV_AUTO thinking = jv_copy(json_peek(*request, "thinking"));
    JV_AUTO messages = jv_array();
    json_set(request, "model", json_peek(settings, "model"));

    int64_t top = MIN(level->top_budget, json_get_int(settings, "maxOutputTokens", 0) - 1);
    if (thinking_budget(*request) > top) {
        json_set(&thinking, "budget_tokens", top);
        json_set(request, "thinking", thinking);
    }
    bool adaptive = str_eq(json_get_str(thinking, "type"), "adaptive");
    cap_effort(request, level, adaptive ? level->unstated_effort : NULL);
    JSON_EACH(it, json_peek(*request, "messages")) {
        jv message = jv_copy(it.value);
        cap_effort(&message, level, NULL);
        json_push_take(&messages, message);
    }
    json_set(request, "messages", messages);
}

int64_t limits_most_output(jv settings, jv request)
{
    int64_t asked = json_get_int(request, "max_tokens", PI_USUAL_OUTPUT_TOKENS);
    int64_t allowed = MIN(asked, json_get_int(settings, "maxOutputTokens", 0));
    return MAX(allowed, thinking_budget(request) + 1);
}

int64_t limits_least_output(jv settings, jv request)
{
    return MIN(limits_most_output(settings, request),
               thinking_budget(request) + PI_MIN_REPLY_TOKENS);
}

/* What the images in some content cost beyond their bytes, which is nearly always negative. */
static int64_t image_allowance(jv content)
{
    int64_t tokens = 0;
    JSON_EACH(it, content) {
        if (json_has(it.value, "source"))
            tokens +=
                PI_IMAGE_TOKENS - (int64_t)json_get_text(json_peek(it.value, "source"), "data").len;
        tokens += image_allowance(json_peek(it.value, "content"));
    }
    return tokens;
}

/* No token is shorter than a byte. */
int64_t limits_most_input(jv request)
{
    return (int64_t)json_size(request) + image_allowance(json_peek(request, "system")) +
           image_allowance(json_peek(request, "messages"));
}
