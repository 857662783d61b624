/* Distrusts a call's arguments, which must not be able to look like something else to a person. */
#include "wording.h"

#include "bounds.h"

#include "base/text.h"

static jv text_result(struct span text, bool is_error)
{
    JV_AUTO content = jv_array();
    json_push_take(&content, JSON_OBJECT_OF("type", "text", "text", text));
    return JSON_OBJECT_OF("content", content, "isError", is_error);
}

jv wording_result(const struct offered_tool *tool, jv result)
{
    if (tool_is_of_fs(tool))
        return text_result(json_get_text(result, "text"), false);
    JV_AUTO text = json_dumped(result);
    return json_with(text_result(json_text(text), false), "structuredContent", jv_copy(result));
}

jv wording_failure(const char *message)
{
    return text_result(span_of(message), true);
}

/* Each argument is one line, so none can imitate another. */
static void add_argument(struct buf *out, struct span name, jv value, size_t max)
{
    JV_AUTO text = json_kind(value) == JSON_STRING ? jv_copy(value) : json_dumped(value);
    struct span whole = json_text(text), shown = text_prefix(whole, max);
    buf_add_char(out, '\n');
    text_escape(out, name);
    buf_add_str(out, ": ");
    text_escape(out, shown);
    if (shown.len < whole.len)
        buf_printf(out, "… and %zu more bytes", whole.len - shown.len);
}

jv wording_question(const struct offered_tool *tool, jv arguments)
{
    AUTO_BUF message = { 0 };
    buf_printf(&message, "Allow this call of %s?\n", tool_name(tool));
    JSON_EACH(it, arguments)
        add_argument(&message, json_text(it.key), it.value,
                     tool_is_of_fs(tool) ? SERVER_SHOWN_VALUE_BYTES : SIZE_MAX);
    JV_AUTO form = JSON_OBJECT_OF("type", "object", "properties", json_give(jv_object()));
    return JSON_OBJECT_OF("message", buf_span(&message), "requestedSchema", form);
}

jv wording_cannot_ask(const struct offered_tool *tool)
{
    AUTO_FREE char *remedy = tool_is_of_fs(tool)
                                 ? xasprintf("without --needs-approval %s", tool->own_name)
                                 : xstrdup("with --no-approval, or with --waive for some commands");
    AUTO_FREE char *message =
        xasprintf("this needs a person's approval, and this MCP client cannot ask for it (it has "
                  "no elicitation); to allow such calls, start rts-mcp %s",
                  remedy);
    return wording_failure(message);
}
