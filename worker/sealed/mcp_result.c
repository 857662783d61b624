/* Turns an MCP answer into text. Distrusts its shape: any part may be missing or of any kind. */
#include "tools.h"

#include "base/text.h"

static void add_line(struct buf *out, struct span line)
{
    if (out->len > 0)
        buf_add_char(out, '\n');
    buf_add(out, line);
}

/* Says whether any part had text. The model is told of the others, which it cannot be shown. */
static bool render_parts(jv parts, struct buf *out)
{
    bool any_text = false;
    JSON_EACH(it, parts) {
        jv holder = json_has(it.value, "resource") ? json_peek(it.value, "resource") : it.value;
        struct span type = text_prefix(json_get_text(it.value, "type"), 32);
        if (json_has_kind(holder, "text", JSON_STRING)) {
            add_line(out, json_get_text(holder, "text"));
            any_text |= json_get_text(holder, "text").len > 0;
            continue;
        }
        add_line(out, span_of("[Skipped a part that is not text: "));
        buf_add(out, type);
        buf_add_str(out, json_has(holder, "uri") ? " " : "");
        buf_add(out, json_get_text(holder, "uri"));
        buf_add_char(out, ']');
    }
    return any_text;
}

void mcp_result_render(jv answer, struct buf *out)
{
    jv result = json_peek(answer, "result");
    AUTO_BUF body = { 0 };
    if (json_has(answer, "error"))
        buf_add(&body, json_get_text(json_peek(answer, "error"), "message"));
    if (!render_parts(json_peek(result, "content"), &body) &&
        json_has(result, "structuredContent")) {
        add_line(&body, span_of(""));
        json_dump(&body, json_peek(result, "structuredContent"));
    }
    if (json_has(answer, "error") || json_get_bool(result, "isError"))
        buf_add_str(out, "Error: ");
    buf_add(out, buf_span(&body));
}
