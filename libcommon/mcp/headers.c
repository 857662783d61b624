/*
 * Distrusts both halves of a header: its name may come from a server's schema, and its value from a
 * guest. Neither can end the line.
 */
#include "mcp/headers.h"

#include "mcp/bounds.h"

#include <strings.h>

#define ENCODED_START "=?base64?"
#define ENCODED_END "?="

static bool is_within(struct span text, char lowest)
{
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] < lowest || text.data[i] > '~')
            return false;
    return text.len > 0;
}

bool mcp_is_header_word(struct span text)
{
    return is_within(text, '!') && text.len <= MCP_MAX_HEADER_BYTES;
}

/* HTTP drops the spaces around a value, and libcurl a header that has no value. */
static bool is_plain(struct span value)
{
    return is_within(value, ' ') && value.data[0] != ' ' && value.data[value.len - 1] != ' ' &&
           !span_starts(value, ENCODED_START);
}

int mcp_header_add(struct strv *headers, const char *name, struct span value, struct rts_err *err)
{
    if (value.len > MCP_MAX_HEADER_BYTES)
        return rts_fail(err, RTS_TOO_LARGE, "the value for the header %s has more than %ld bytes",
                        name, MCP_MAX_HEADER_BYTES);
    if (is_plain(value)) {
        strv_addf(headers, "%s: %.*s", name, (int)value.len, value.data);
        return 0;
    }
    JV_AUTO encoded = json_base64(value);
    strv_addf(headers, "%s: " ENCODED_START "%s" ENCODED_END, name, json_str(encoded));
    return 0;
}

/* Servers expect no header for a number that JavaScript would round. */
static int add_argument(struct strv *headers, const char *mark, jv value, struct rts_err *err)
{
    double number = json_number(value, 0x1p53);
    enum json_kind kind = json_kind(value);
    if (kind != JSON_STRING && kind != JSON_BOOL && (number <= -0x1p53 || number >= 0x1p53))
        return 0;
    JV_AUTO text = kind == JSON_STRING ? jv_copy(value) : json_dumped(value);
    AUTO_FREE char *name = xasprintf("Mcp-Param-%s", mark);
    return mcp_header_add(headers, name, json_text(text), err);
}

static int claim_mark(struct strv *claimed, const char *mark, struct rts_err *err)
{
    if (!str_is_made_of(mark, ALPHABET_HTTP_TOKEN) || strlen(mark) > RTS_MAX_ID_CHARS)
        return rts_fail(err, RTS_BAD_CONFIG, "x-mcp-header: must be a header's name");
    for (size_t i = 0; i < claimed->len; i++)
        if (strcasecmp(claimed->items[i], mark) == 0)
            return rts_fail(err, RTS_BAD_CONFIG, "x-mcp-header: two arguments have the same one");
    if (claimed->len == MCP_MAX_ARGUMENT_HEADERS)
        return rts_fail(err, RTS_BAD_CONFIG, "x-mcp-header: at most %d arguments may have one",
                        MCP_MAX_ARGUMENT_HEADERS);
    strv_add(claimed, mark);
    return 0;
}

/* Only a chain of "properties" leads to a mark. The parser's depth limit bounds the recursion. */
static int add_marked(struct strv *headers, struct strv *claimed, jv schema, jv arguments,
                      struct rts_err *err)
{
    JSON_EACH(it, json_peek(schema, "properties")) {
        jv value = json_peek(arguments, json_str(it.key));
        const char *mark = json_get_str(it.value, "x-mcp-header");
        if (json_has(it.value, "x-mcp-header") &&
            (claim_mark(claimed, mark, err) < 0 || add_argument(headers, mark, value, err) < 0))
            return -1;
        if (add_marked(headers, claimed, it.value, value, err) < 0)
            return -1;
    }
    return 0;
}

int mcp_header_add_arguments(struct strv *headers, jv schema, jv arguments, struct rts_err *err)
{
    AUTO_STRV claimed = { 0 };
    return add_marked(headers, &claimed, schema, arguments, err);
}

int mcp_header_check_schema(jv schema, struct rts_err *err)
{
    AUTO_STRV none = { 0 };
    return mcp_header_add_arguments(&none, schema, jv_invalid(), err);
}

int mcp_header_check_types(jv schema, struct rts_err *err)
{
    JSON_EACH(it, json_peek(schema, "properties")) {
        if (json_has(it.value, "x-mcp-header") &&
            str_in(json_get_str(it.value, "type"), STR_LIST("object", "array", "null", "number")))
            return rts_fail(err, RTS_BAD_CONFIG,
                            "x-mcp-header: can only mark a string, an integer or a boolean");
        if (mcp_header_check_types(it.value, err) < 0)
            return -1;
    }
    return 0;
}
