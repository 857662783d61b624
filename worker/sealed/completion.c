/* Finds the reply in a completion. Distrusts its shape. A model's reasoning is never the reply. */
#include "completion.h"

#include "base/text.h"

#define THINK_OPEN "<think>"
#define THINK_CLOSE "</think>"

int completion_fail(const char *reason, struct rts_err *err)
{
    return rts_fail_because(err, RTS_WORKER_FAILED, reason, "the turn ended without a reply (%s)",
                            reason);
}

jv completion_content(jv message)
{
    jv content = json_peek(message, "content");
    AUTO_BUF text = { 0 };
    buf_add(&text, json_text(content));
    if (json_kind(content) == JSON_ARRAY)
        JSON_EACH(part, content)
            if (str_eq(json_get_str(part.value, "type"), "text"))
                buf_add(&text, json_get_text(part.value, "text"));
    return json_string(buf_span(&text));
}

/* Where `tag` first stands, or text.len. After a backtick it is being talked about, not used. */
static size_t find_tag(struct span text, const char *tag)
{
    for (size_t from = 0;; from++) {
        const char *found = span_find(span_from(text, from), span_of(tag));
        if (!found)
            return text.len;
        from = (size_t)(found - text.data);
        if (from == 0 || found[-1] != '`')
            return from;
    }
}

bool completion_has_thinking(struct span content)
{
    return find_tag(content, THINK_CLOSE) < content.len;
}

static void strip_thinking(struct span text, struct buf *out)
{
    /* Some chat templates write the opening tag themselves, so only the closing one arrives. */
    size_t close = find_tag(text, THINK_CLOSE);
    if (close < find_tag(text, THINK_OPEN))
        text = span_from(text, close + strlen(THINK_CLOSE));

    for (size_t open; (open = find_tag(text, THINK_OPEN)) < text.len;) {
        buf_add(out, (struct span){ text.data, open });
        text = span_from(text, open);
        const char *end = span_find(text, span_of(THINK_CLOSE));
        /* Never closed: cut-off reasoning if nothing came before it, and otherwise just text. */
        if (!end && text_trim(buf_span(out)).len == 0)
            return;
        if (!end)
            break;
        text = span_from(text, (size_t)(end - text.data) + strlen(THINK_CLOSE));
    }
    buf_add(out, text);
}

/* The category may follow, after a colon. */
bool completion_is_filtered(jv choice)
{
    return str_after(json_get_str(choice, "finish_reason"), "content_filter");
}

int completion_reply(jv choice, jv *ret, struct rts_err *err)
{
    jv message = json_peek(choice, "message");
    const char *finish = json_get_str(choice, "finish_reason");
    if (completion_is_filtered(choice))
        return completion_fail("filtered", err);
    if (json_kind(message) != JSON_OBJECT)
        return completion_fail("malformed", err);

    JV_AUTO content = completion_content(message);
    AUTO_BUF visible = { 0 };
    strip_thinking(json_text(content), &visible);
    struct span text = text_trim(buf_span(&visible));
    if (text.len == 0)
        text = text_trim(json_get_text(message, "refusal"));
    if (text.len == 0)
        return completion_fail(
            str_in(finish, STR_LIST("length", "model_length")) ? "length" : "empty", err);
    if (text_chars(text) > RTS_MAX_REPLY_CHARS)
        return completion_fail("too_long", err);
    json_replace_take(ret, json_string(text));
    return 0;
}
