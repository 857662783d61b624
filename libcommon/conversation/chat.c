/* Messages and the list of tools. */
#include "conversation/chat.h"

#include "base/text.h"

jv chat_cut_with(struct span text, size_t max, const char *notice)
{
    if (json_text_size(text) <= max)
        return json_string(text);
    size_t notice_bytes = json_text_size(span_of(notice)) - 2;
    if (max < 2 * notice_bytes)
        return json_string(json_text_prefix(text, max));
    AUTO_BUF cut = { 0 };
    buf_add(&cut, json_text_prefix(text, max - notice_bytes));
    buf_add_str(&cut, notice);
    return json_string(buf_span(&cut));
}

jv chat_cut(struct span text, size_t max)
{
    return chat_cut_with(text, max, "\n[The rest of this text was cut.]");
}

jv chat_message(const char *role, struct span content, size_t max)
{
    return JSON_OBJECT_OF("role", role, "content", json_give(chat_cut(content, max)));
}

jv chat_stored_message(jv entry)
{
    struct span content = json_get_text(entry, "content");
    if (json_len(entry) == 2 && json_text_size(content) <= RTS_MAX_HISTORY_JSON_BYTES)
        return jv_copy(entry);
    return chat_message(json_get_str(entry, "role"), content, RTS_MAX_HISTORY_JSON_BYTES);
}

jv chat_cut_middle(struct span text, size_t max)
{
    for (size_t kept = max;; kept = kept / 8 * 7) {
        AUTO_BUF cut = { 0 };
        size_t tail = text.len <= kept ? 0 : text_prefix(text, text.len - kept / 2).len;
        if (tail > 0) {
            buf_add(&cut, text_prefix(text, kept / 2));
            buf_add_str(&cut, "\n[The middle of this text was cut.]\n");
        }
        buf_add(&cut, span_from(text, tail));
        JV_AUTO string = json_string(buf_span(&cut));
        if (json_size(string) <= max || kept == 0)
            return json_take(&string);
    }
}

void chat_join_text(jv content, struct buf *out)
{
    buf_add(out, json_text(content));
    if (json_kind(content) == JSON_ARRAY)
        JSON_EACH(part, content)
            if (str_eq(json_get_str(part.value, "type"), "text"))
                buf_add(out, json_get_text(part.value, "text"));
}

bool chat_is_name(const char *name, size_t max)
{
    return name && *name >= 'a' && *name <= 'z' && strlen(name) <= max &&
           !name[strspn(name, ALPHABET_LOWER ALPHABET_DIGITS "_")];
}

char *chat_host_function(jv tool)
{
    return xasprintf("host_%s", json_get_text(tool, "name").data);
}

char *chat_mcp_function(size_t server_index, jv tool)
{
    return xasprintf("mcp_%zu_%s", server_index, json_get_text(tool, "name").data);
}

#define SCOPE "\"scope\":{\"type\":\"string\",\"enum\":[\"speaker\",\"channel\"]}"
#define STRING(name) ",\"" name "\":{\"type\":\"string\"}"
#define PARAMETERS(properties, required) \
    "{\"type\":\"object\",\"properties\":{" properties "}" required \
    ",\"additionalProperties\":false}"
#define REQUIRED(more) ",\"required\":[\"scope\"" more "]"

static const struct {
    const char *name, *description, *parameters;
} built_in[] = {
    {
        CHAT_INVALID_TOOL,
        "Marks a call to a tool that does not exist. Never call it.",
        PARAMETERS("", ""),
    },
    {
        "memory_set",
        "Save a note under a key, replacing any with that key. Scope speaker is about the person "
        "speaking now; scope channel is shared by everyone here.",
        PARAMETERS(SCOPE STRING("key") STRING("text"), REQUIRED(",\"key\",\"text\"")),
    },
    {
        "memory_get",
        "List the notes of a scope. Give key to read one in full, or query to search them.",
        PARAMETERS(SCOPE STRING("key") STRING("query"), REQUIRED("")),
    },
    {
        "memory_remove",
        "Delete the note with this key.",
        PARAMETERS(SCOPE STRING("key"), REQUIRED(",\"key\"")),
    },
};

static void add_function(jv *list, const char *name, struct span description, jv parameters)
{
    JV_AUTO function =
        JSON_OBJECT_OF("name", name, "description", description, "parameters", parameters);
    json_push_take(list, JSON_OBJECT_OF("type", "function", "function", function));
}

static void add_declared(jv *list, const char *name, jv tool)
{
    /* MCP and JSON Schema allow a schema without these, but OpenAI then refuses every request. */
    JV_AUTO parameters = JSON_OBJECT_OF("type", "object", "properties", json_give(jv_object()));
    json_extend(&parameters, json_peek(tool, "parameters"));
    add_function(list, name, json_get_text(tool, "description"), parameters);
}

jv chat_functions(jv tools, jv mcp)
{
    jv list = jv_array();
    for (size_t i = 0; i < ARRAY_LEN(built_in); i++) {
        JV_AUTO parameters = json_parse_or_absent(span_of(built_in[i].parameters));
        add_function(&list, built_in[i].name, span_of(built_in[i].description), parameters);
    }
    JSON_EACH(tool, tools) {
        AUTO_FREE char *name = chat_host_function(tool.value);
        add_declared(&list, name, tool.value);
    }
    JSON_EACH(server, mcp) {
        JSON_EACH(tool, json_peek(server.value, "tools")) {
            AUTO_FREE char *name = chat_mcp_function(server.index, tool.value);
            add_declared(&list, name, tool.value);
        }
    }
    return list;
}

jv chat_find_function(jv functions, const char *name)
{
    JSON_EACH(it, functions)
        if (str_eq(name, json_get_str(json_peek(it.value, "function"), "name")))
            return json_peek(it.value, "function");
    return jv_invalid();
}
