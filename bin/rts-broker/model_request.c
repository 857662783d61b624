/*
 * Rebuilds a /model request. Distrusts all of it. What comes out holds only text and calls of
 * function tools: no media, no file, no provider-side tool, and no say in the model or its limits.
 */
#include "bounds.h"
#include "routes.h"

#include "chat/chat.h"
#include "json/fields.h"

static int refine_function_name(jv *name, struct rts_err *err)
{
    return field_require(chat_is_name(json_str(*name), BROKER_MAX_FUNCTION_NAME_CHARS),
                         "is not a function's name", err);
}

/* What a provider sends to get back unread is bounded, and never cut. */
static int refine_echo(jv *value, struct rts_err *err)
{
    return field_require(json_size(*value) <= RTS_MAX_ECHO_JSON_BYTES, "is too large", err);
}

#define ONLY_FUNCTION STR_LIST("function")

static const struct field called_function[] = {
    { "name", F_STRING, .required = true, .refine = refine_function_name },
    { "arguments", F_TEXT, .required = true },
    { 0 },
};

/* Beside the signature, Google's extra_content can name cached content and change settings. */
static const struct field google_keys[] = {
    { "thought_signature", F_TEXT, .refine = refine_echo },
    { 0 },
};

static const struct field extra_content_keys[] = {
    { "google", F_OBJECT, .open = true, .fields = google_keys },
    { 0 },
};

static const struct field call_keys[] = {
    { "id", F_STRING, .required = true, .min = 1, .max = RTS_MAX_CALL_ID_CHARS },
    { "type", F_STRING, .required = true, .choices = ONLY_FUNCTION },
    { "function", F_OBJECT, .required = true, .open = true, .fields = called_function },
    { "extra_content", F_OBJECT, .open = true, .fields = extra_content_keys },
    { 0 },
};

static const struct field call = { .type = F_OBJECT, .open = true, .fields = call_keys };

/* One of OpenRouter's reasoning_details: flat, so that nothing else can ride in it. */
static int refine_detail(jv *detail, struct rts_err *err)
{
    const char *const *known =
        STR_LIST("type", "id", "format", "index", "text", "summary", "data", "signature");
    JV_AUTO kept = jv_object();
    JSON_EACH(it, *detail) {
        if (json_kind(it.value) >= JSON_ARRAY && str_in(json_str(it.key), known))
            return rts_fail(err, RTS_BAD_REQUEST, "must be flat");
        if (str_in(json_str(it.key), known))
            json_set_member_take(&kept, it.key, jv_copy(it.value));
    }
    json_replace_take(detail, json_take(&kept));
    /* Not reasoning.server_tool_call, which belongs to the provider's own tools. */
    const char *const *types =
        STR_LIST("reasoning.text", "reasoning.summary", "reasoning.encrypted");
    return field_require(str_in(json_get_str(*detail, "type"), types), "is not reasoning", err);
}

static const struct field detail = { .type = F_OBJECT, .refine = refine_detail };

static const struct field message_keys[] = {
    { "role", F_STRING, .required = true,
      .choices = STR_LIST("system", "user", "assistant", "tool") },
    { "content", F_TEXT },
    { "tool_calls", F_ARRAY, .max = RTS_MAX_CALLS_PER_MESSAGE, .item = &call },
    { "tool_call_id", F_STRING, .min = 1, .max = RTS_MAX_CALL_ID_CHARS },
    { "reasoning_content", F_TEXT, .refine = refine_echo },
    { "reasoning_details", F_ARRAY, .item = &detail, .refine = refine_echo },
    { 0 },
};

static int refine_message(jv *message, struct rts_err *err)
{
    const char *role = json_get_str(*message, "role");
    bool assistants = json_has(*message, "tool_calls") || json_has(*message, "reasoning_content") ||
                      json_has(*message, "reasoning_details");
    if (assistants && !str_eq(role, "assistant"))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "has a field that only an assistant's message may have");
    if (json_has(*message, "tool_call_id") != str_eq(role, "tool"))
        return rts_fail(err, RTS_BAD_REQUEST, "tool_call_id goes with the role tool, and no other");

    /* Providers refuse an empty list. */
    bool has_calls = json_len(json_peek(*message, "tool_calls")) > 0;
    if (!has_calls)
        json_delete(message, "tool_calls");
    if (has_calls && !json_has(*message, "content"))
        json_set(message, "content", jv_null());
    return field_require(has_calls || json_has(*message, "content"), "needs text as its content",
                         err);
}

static const struct field message = { .type = F_OBJECT,
                                      .fields = message_keys,
                                      .refine = refine_message };

static const struct field declared_function[] = {
    { "name", F_STRING, .required = true, .refine = refine_function_name },
    { "description", F_TEXT, .required = true },
    { "parameters", F_OBJECT, .required = true, .refine = chat_refine_schema },
    { 0 },
};

static const struct field tool_keys[] = {
    { "type", F_STRING, .required = true, .choices = ONLY_FUNCTION },
    { "function", F_OBJECT, .required = true, .open = true, .fields = declared_function },
    { 0 },
};

static const struct field tool = { .type = F_OBJECT, .open = true, .fields = tool_keys };

static int refine_tools(jv *tools, struct rts_err *err)
{
    JV_AUTO names = jv_object();
    JSON_EACH(it, *tools)
        json_set(&names, json_get_str(json_peek(it.value, "function"), "name"), jv_true());
    return field_require(json_len(names) == json_len(*tools), "two have the same name", err);
}

static const struct field request_keys[] = {
    { "messages", F_ARRAY, .required = true, .max = RTS_MAX_MESSAGES, .item = &message },
    { "tools", F_ARRAY, .max = RTS_MAX_TOOLS, .item = &tool, .refine = refine_tools },
    { 0 },
};

int model_rebuild(jv config, jv body, jv *ret, struct rts_err *err)
{
    static const struct field request = { .type = F_OBJECT, .open = true, .fields = request_keys };
    (void)config;
    if (field_check(body, &request, ret, err) < 0)
        return -1;
    if (json_len(json_peek(*ret, "tools")) == 0)
        json_delete(ret, "tools");
    return 0;
}
