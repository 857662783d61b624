/* Runs and replays tool calls. Distrusts each call: its id, name and arguments may be anything. */
#include "step.h"

#include "bounds.h"
#include "completion.h"

#include "base/text.h"
#include "chat/chat.h"

#include <sys/param.h>

/* The only form that Mistral takes. */
enum { MINTED_ID_CHARS = 9 };

/* A provider's id may carry data, so it is kept exactly unless it cannot pair a result. */
static jv choose_id(jv given, jv *used_ids)
{
    char minted[MINTED_ID_CHARS + 1];
    const char *id = json_str(given);
    while (!id || !*id || text_chars(span_of(id)) > RTS_MAX_CALL_ID_CHARS ||
           json_has(*used_ids, id)) {
        random_text(minted, MINTED_ID_CHARS, ALPHABET_ALNUM);
        id = minted;
    }
    json_set(used_ids, id, jv_true());
    return json_from_str(id);
}

static const char *known_name(jv functions, const char *name)
{
    JSON_EACH(it, functions)
        if (str_eq(name, json_get_str(json_peek(it.value, "function"), "name")))
            return name;
    return CHAT_INVALID_TOOL;
}

/* An object, or absent if the arguments are broken. They are never repaired. */
static jv parse_arguments(jv given)
{
    bool is_text = json_kind(given) == JSON_STRING;
    if (json_kind(given) <= JSON_NULL || (is_text && text_trim(json_text(given)).len == 0))
        return jv_object();
    JV_AUTO parsed = is_text ? json_parse_or_absent(json_text(given)) : jv_copy(given);
    if (json_kind(parsed) == JSON_NULL)
        return jv_object();
    return json_kind(parsed) == JSON_OBJECT ? json_take(&parsed) : jv_invalid();
}

/* Always an object's text: a server that parses what it is sent back fails on anything else. */
static jv replayed_arguments(jv arguments)
{
    if (json_kind(arguments) != JSON_OBJECT)
        return json_from_str("{}");
    JV_AUTO text = json_dumped(arguments);
    if (json_size(text) <= WORKER_MAX_ARGUMENT_BYTES)
        return json_take(&text);
    return json_from_str("{\"omitted\":\"The arguments were used, but are too long to repeat.\"}");
}

/* Gives the call as it is replayed, and appends its result to `results`. */
static jv run_call(struct tools *tools, jv functions, jv call, bool allowed, jv *used_ids,
                   jv *results)
{
    jv given = json_peek(call, "function");
    const char *name = known_name(functions, json_get_str(given, "name"));
    JV_AUTO id = choose_id(json_peek(call, "id"), used_ids);
    JV_AUTO arguments = parse_arguments(json_peek(given, "arguments"));

    JV_AUTO result = jv_invalid();
    if (!allowed)
        result = json_format("Refused: at most %d calls run for one reply. Call it again if you "
                             "still need it.",
                             RTS_MAX_CALLS_PER_MESSAGE);
    else if (json_kind(arguments) != JSON_OBJECT)
        result = json_from_str("Error: the arguments were not a JSON object, so nothing was run.");
    else
        result = tools_run(tools, name, arguments);
    json_push_take(results, JSON_OBJECT_OF("role", "tool", "tool_call_id", id, "content", result));

    JV_AUTO function =
        JSON_OBJECT_OF("name", name, "arguments", json_give(replayed_arguments(arguments)));
    jv replayed = JSON_OBJECT_OF("id", id, "type", "function", "function", function);
    if (json_has_kind(call, "extra_content", JSON_OBJECT))
        json_set(&replayed, "extra_content", json_peek(call, "extra_content"));
    return replayed;
}

/* Only these fields go back, and only if they came: providers refuse the ones they do not know. */
static jv assistant_message(jv message, struct span remark, jv calls)
{
    /* A model reads its own thinking back, and a cut would leave the block open. */
    size_t max =
        completion_has_thinking(remark) ? RTS_MAX_ECHO_JSON_BYTES : WORKER_MAX_REMARK_BYTES;
    JV_AUTO content = text_trim(remark).len > 0 ? chat_cut(remark, max) : jv_null();
    jv replayed = JSON_OBJECT_OF("role", "assistant", "content", content, "tool_calls", calls);
    if (json_has_kind(message, "reasoning_content", JSON_STRING))
        json_set(&replayed, "reasoning_content", json_peek(message, "reasoning_content"));
    if (json_has_kind(message, "reasoning_details", JSON_ARRAY))
        json_set(&replayed, "reasoning_details", json_peek(message, "reasoning_details"));
    return replayed;
}

jv step_run(struct tools *tools, jv functions, jv message, jv *used_ids)
{
    jv given = json_peek(message, "tool_calls");
    size_t count = MIN(json_len(given), WORKER_MAX_REPLAYED_CALLS);
    JV_AUTO remark = completion_content(message);
    jv group = jv_array();

    /* The broker takes eight calls in a message, so the refused ones follow in further messages. */
    for (size_t first = 0; first < count; first += RTS_MAX_CALLS_PER_MESSAGE) {
        JV_AUTO calls = jv_array();
        JV_AUTO results = jv_array();
        for (size_t i = first; i < MIN(count, first + RTS_MAX_CALLS_PER_MESSAGE); i++) {
            jv call = run_call(tools, functions, json_at(given, i), first == 0, used_ids, &results);
            /* Gemini signs only a reply's first call, and wants that on each message's first. */
            if (i == first && !json_has(call, "extra_content") &&
                json_has_kind(json_at(given, 0), "extra_content", JSON_OBJECT))
                json_set(&call, "extra_content", json_peek(json_at(given, 0), "extra_content"));
            json_push_take(&calls, call);
        }
        json_push_take(&group, assistant_message(
                                   message, first == 0 ? json_text(remark) : span_of(""), calls));
        json_extend(&group, results);
    }
    return group;
}
