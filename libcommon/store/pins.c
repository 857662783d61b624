/* The pinned tools. Their text came from a server, and is bounded before it is stored. */
#include "store/pins.h"

#include "store/document.h"

#define FORMAT_VERSION 1L

/* A schema may be as deep as any JSON that we read, and it lies four levels down. */
static const struct json_bounds bounds = { MIB(8), PINS_MAX_VALUES, RTS_MAX_JSON_DEPTH + 4 };

static const struct field pin = { .type = F_OBJECT };
const struct field pins_of_server = { .type = F_OBJECT, .item = &pin };

static void merge(jv *pins, jv more, bool replaces)
{
    JSON_EACH(server, more) {
        jv tools = jv_copy(json_peek_member(*pins, server.key));
        JSON_EACH(it, server.value) {
            if (json_kind(it.value) == JSON_NULL)
                json_delete(&tools, json_text(it.key).data);
            else if (replaces || !jv_is_valid(json_peek_member(tools, it.key)))
                json_set_member_take(&tools, it.key, jv_copy(it.value));
        }
        json_set_member_take(pins, server.key, tools);
    }
}

int pins_add(jv *pins, void *more, struct rts_err *err)
{
    (void)err;
    merge(pins, *(jv *)more, false);
    return 0;
}

int pins_replace(jv *pins, void *more, struct rts_err *err)
{
    (void)err;
    merge(pins, *(jv *)more, true);
    return 0;
}

static int decode(struct buf *text, jv *ret, struct rts_err *err)
{
    static const struct field shape = PINS_FIELD;
    json_replace_take(ret, jv_object());
    return text ? document_parse(text, &bounds, FORMAT_VERSION, &shape, ret, err) : 0;
}

/* What could not be read back is not written, since it would stop every other server's tools. */
static int encode(jv pins, struct buf *out)
{
    struct rts_err ignored = { 0 };
    JV_AUTO content = JSON_OBJECT_OF("version", FORMAT_VERSION, "pins", pins);
    json_dump(out, content);
    return json_parse(buf_span(out), &bounds, &content, &ignored) < 0 ? -EFBIG : 0;
}

const struct store_document pins_document = { "pins", "pin every server's tools anew", decode,
                                              encode };
