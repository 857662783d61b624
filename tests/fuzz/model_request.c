/*
 * A guest's /model body. Only text, handles of images and function tools get through, and a second
 * pass agrees. Each API can write what gets through, with each image that it names in it once.
 */
#include "fuzz.h"

#include "conversation/chat.h"
#include "front/route.h"
#include "model/model.h"

static void check_message(jv message)
{
    const char *role = json_get_str(message, "role");
    REQUIRE(str_in(role, STR_LIST("system", "user", "assistant", "tool")));
    REQUIRE(
        fuzz_only_keys(message, STR_LIST("role", "content", "tool_calls", "tool_call_id",
                                         "reasoning", "reasoning_content", "reasoning_details")));
    jv content = json_peek(message, "content");
    REQUIRE(!json_has(message, "content") || json_kind(content) == JSON_STRING ||
            (json_kind(content) == JSON_ARRAY && str_eq(role, "user")));
    JSON_EACH(part, content) {
        const char *url = json_get_str(json_peek(part.value, "image_url"), "url");
        REQUIRE(fuzz_only_keys(part.value, STR_LIST("type", url ? "image_url" : "text")));
        REQUIRE(!url || str_after(url, CHAT_IMAGE_HANDLE));
    }
    REQUIRE(json_len(json_peek(message, "tool_calls")) <= RTS_MAX_CALLS_PER_MESSAGE);
    JSON_EACH(call, json_peek(message, "tool_calls")) {
        REQUIRE(str_eq(role, "assistant") && str_eq(json_get_str(call.value, "type"), "function"));
        REQUIRE(fuzz_only_keys(call.value, STR_LIST("id", "type", "function", "extra_content")));
        REQUIRE(fuzz_only_keys(json_peek(call.value, "function"), STR_LIST("name", "arguments")));
    }
    JSON_EACH(detail, json_peek(message, "reasoning_details"))
        JSON_EACH(member, detail.value)
            REQUIRE(json_kind(member.value) < JSON_ARRAY);
}

static void check_encoding(const struct model_api *api, jv checked)
{
    static const char data[] = "\x01"; /* which JSON text cannot hold in any other way */
    struct image two[] = { { "image/png", 0, 1, data }, { "image/gif", 0, 1, data } };
    struct images images = { .list = { two, ARRAY_LEN(two) } };
    struct rts_err err = { 0 };
    JV_AUTO request = jv_copy(checked);
    JV_AUTO learned = jv_object();
    int64_t count;
    if (images_mark(&images, true, &request, &count, &err) < 0)
        return;
    struct model_client client = { &(struct model){ .name = "m" }, .learned = &learned };
    JV_AUTO body = api->encode(&client, request, false);
    REQUIRE(str_eq(json_get_str(body, "model"), "m"));
    AUTO_BUF text = { 0 };
    json_dump(&text, body);
    REQUIRE(count == 0 || images_fill(&images, &text) == 0);
    for (size_t i = 0; i < text.len; i++)
        count -= text.data[i] == *data;
    REQUIRE(count == 0);
}

static void fuzz(struct span input)
{
    struct rts_err err = { 0 };
    struct route route = { .shape = &shape_chat };
    JV_AUTO body = json_parse_or_absent(input);
    JV_AUTO request = jv_invalid();
    if (shape_chat.rebuild(&route, body, &request, &err) < 0)
        return;
    REQUIRE(fuzz_only_keys(request, STR_LIST("messages", "tools", "stream", "show")));
    JSON_EACH(it, json_peek(request, "messages"))
        check_message(it.value);
    JSON_EACH(it, json_peek(request, "tools")) {
        REQUIRE(fuzz_only_keys(it.value, STR_LIST("type", "function")));
        REQUIRE(str_eq(json_get_str(it.value, "type"), "function"));
        REQUIRE(fuzz_only_keys(json_peek(it.value, "function"),
                               STR_LIST("name", "description", "parameters")));
    }

    check_encoding(&openai_chat_api, request);
    check_encoding(&anthropic_api, request);
    check_encoding(&openai_responses_api, request);

    /* The monitor rebuilds what the front has rebuilt. */
    JV_AUTO again = jv_invalid();
    REQUIRE(shape_chat.rebuild(&route, request, &again, &err) == 0 && json_equal(again, request));
}
