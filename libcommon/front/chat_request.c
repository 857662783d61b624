/*
 * Rebuilds a Chat Completions request, all of which is hostile. What comes out holds only text,
 * calls of function tools and handles of the turn's own images. It has no other media, no file and
 * no tool of the provider's own, and it has no say in the model or its limits.
 */
#include "base/text.h"
#include "conversation/chat.h"
#include "front/bounds.h"
#include "front/route.h"

static int refine_function_name(jv *name, struct rts_err *err)
{
    return field_require(str_is_made_of(json_str(*name), ALPHABET_ALNUM "_-") &&
                             json_text(*name).len <= CHAT_MAX_FUNCTION_NAME_CHARS,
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

/* An entry of OpenRouter's reasoning_details. It must be flat, so that nothing can ride in it. */
static const struct field detail_keys[] = {
    { "type", F_STRING, .required = true,
      .choices = STR_LIST("reasoning.text", "reasoning.summary", "reasoning.encrypted") },
    { "id", F_TEXT },
    { "format", F_TEXT },
    { "index", F_NUMBER },
    { "text", F_TEXT },
    { "summary", F_TEXT },
    { "data", F_TEXT },
    { "signature", F_TEXT },
    { 0 },
};

/* Entries of any other kind, such as the provider's own tool calls, are left out. */
static int refine_details(jv *details, struct rts_err *err)
{
    static const struct field detail = { .type = F_OBJECT, .open = true, .fields = detail_keys };
    JV_AUTO kept = jv_array();
    JSON_EACH(it, *details) {
        JV_AUTO checked = jv_invalid();
        if (field_check(it.value, &detail, &checked, err) < 0)
            continue;
        /* Providers want them back unchanged, so a null stays. */
        for (const struct field *key = detail_keys; key->name; key++)
            json_set(&checked, key->name, json_peek(it.value, key->name));
        json_push(&kept, checked);
    }
    json_replace_take(details, json_take(&kept));
    return refine_echo(details, err);
}

/* A part of the form {"type":"image_url","image_url":{"url":HANDLE}}, or absent. */
static jv rebuild_image(jv part)
{
    const char *url = json_get_str(json_peek(part, "image_url"), "url");
    int64_t number;
    if (!str_eq(json_get_str(part, "type"), "image_url") ||
        text_to_int(str_after(url, CHAT_IMAGE_HANDLE), 0, RTS_MAX_IMAGES - 1, &number) < 0)
        return jv_invalid();
    return JSON_OBJECT_OF("type", "image_url", "image_url", json_give(JSON_OBJECT_OF("url", url)));
}

/* Content comes out as a string, or as a list of images that ends with one text. */
static int refine_content(jv *content, struct rts_err *err)
{
    if (json_kind(*content) != JSON_ARRAY)
        return field_require(json_kind(*content) == JSON_STRING, "must be text", err);
    AUTO_BUF text = { 0 };
    JV_AUTO parts = jv_array();
    JSON_EACH(it, *content) {
        const char *type = json_get_str(it.value, "type");
        JV_AUTO image = rebuild_image(it.value);
        if (jv_is_valid(image) && json_len(parts) < RTS_MAX_IMAGES) {
            json_push(&parts, image);
            continue;
        }
        if (!str_in(type, STR_LIST("text", "refusal")) ||
            !json_has_kind(it.value, type, JSON_STRING))
            return rts_fail(err, RTS_BAD_REQUEST,
                            "may have only parts that are text, or handles of attached images");
        buf_add_str(&text, it.index > json_len(parts) ? "\n" : "");
        buf_add(&text, json_get_text(it.value, type));
    }
    if (json_len(parts) > 0)
        json_push_take(&parts, JSON_OBJECT_OF("type", "text", "text", buf_span(&text)));
    json_replace_take(content,
                      json_len(parts) > 0 ? json_take(&parts) : json_string(buf_span(&text)));
    return 0;
}

static int refuse(jv *value, struct rts_err *err)
{
    (void)value;
    return rts_fail(err, RTS_BAD_REQUEST, "is not allowed");
}

/* Any other key is dropped. Dropping the last three would change what the message says. */
static const struct field message_keys[] = {
    { "role", F_STRING, .required = true,
      .choices = STR_LIST("system", "developer", "user", "assistant", "tool") },
    { "content", F_ANY, .refine = refine_content },
    { "tool_calls", F_ARRAY, .max = RTS_MAX_CALLS_PER_MESSAGE, .item = &call },
    { "tool_call_id", F_STRING, .min = 1, .max = RTS_MAX_CALL_ID_CHARS },
    { "reasoning", F_TEXT, .refine = refine_echo },
    { "reasoning_content", F_TEXT, .refine = refine_echo },
    { "reasoning_details", F_ARRAY, .refine = refine_details },
    { "refusal", F_TEXT },
    { "audio", F_ANY, .refine = refuse },
    { "images", F_ANY, .refine = refuse },
    { "function_call", F_ANY, .refine = refuse },
    { 0 },
};

static int refine_message(jv *message, struct rts_err *err)
{
    /* Nearly every message of a long history is like this. */
    if (json_len(*message) == 2 && json_has_kind(*message, "content", JSON_STRING) &&
        str_in(json_get_str(*message, "role"), STR_LIST("user", "assistant")))
        return 0;
    if (str_eq(json_get_str(*message, "role"), "developer"))
        json_set(message, "role", "system");
    JV_AUTO refusal = jv_copy(json_peek(*message, "refusal"));
    json_delete(message, "refusal");
    if (!json_has(*message, "content"))
        json_set(message, "content", refusal);

    const char *role = json_get_str(*message, "role");
    bool assistants = json_has(*message, "tool_calls") || json_has(*message, "reasoning") ||
                      json_has(*message, "reasoning_content") ||
                      json_has(*message, "reasoning_details");
    if (assistants && !str_eq(role, "assistant"))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "has a field that only an assistant's message may have");
    if (json_has_kind(*message, "content", JSON_ARRAY) && !str_eq(role, "user"))
        return rts_fail(err, RTS_BAD_REQUEST, "only a user's message may have images");
    if (json_has(*message, "tool_call_id") != str_eq(role, "tool"))
        return rts_fail(err, RTS_BAD_REQUEST, "tool_call_id goes with the role tool, and no other");

    /* Providers refuse an empty list. */
    if (json_len(json_peek(*message, "reasoning_details")) == 0)
        json_delete(message, "reasoning_details");
    bool has_calls = json_len(json_peek(*message, "tool_calls")) > 0;
    if (!has_calls)
        json_delete(message, "tool_calls");
    if (has_calls && !json_has(*message, "content"))
        json_set(message, "content", jv_null());
    return field_require(has_calls || json_has(*message, "content"), "needs text as its content",
                         err);
}

static const struct field message = {
    .type = F_OBJECT, .open = true, .fields = message_keys, .refine = refine_message
};

static const struct field declared_function[] = {
    { "name", F_STRING, .required = true, .refine = refine_function_name },
    { "description", F_TEXT },
    { "parameters", F_OBJECT, .refine = chat_refine_schema },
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

/* The tools come first, because they change least. Providers cache from the start of a request. */
static const struct field request_keys[] = {
    { "tools", F_ARRAY, .max = RTS_MAX_TOOLS, .item = &tool, .refine = refine_tools },
    { "messages", F_ARRAY, .required = true, .max = RTS_MAX_MESSAGES, .item = &message },
    { 0 },
};

static int rebuild(const struct route *route, jv body, jv *ret, struct rts_err *err)
{
    static const struct field request = { .type = F_OBJECT, .open = true, .fields = request_keys };
    (void)route;
    JV_AUTO given = jv_copy(body); /* `ret` may be where it is held */
    if (field_check(given, &request, ret, err) < 0)
        return -1;
    if (json_len(json_peek(*ret, "tools")) == 0)
        json_delete(ret, "tools");
    /* These two are for the monitor, and go no further. */
    for (const char *const *key = STR_LIST("stream", "show"); *key; key++)
        if (json_get_bool(given, *key))
            json_set(ret, *key, jv_true());
    return 0;
}

const struct shape shape_chat = { "chat", BODY_JSON, rebuild };
