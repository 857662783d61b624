/* The list of blocks. A list that cannot be read stops turns, and frees nobody. */
#include "store/blocks.h"

#include "base/zone.h"
#include "store/document.h"

#define FORMAT_VERSION 1L

/* Times are compared as text, so one that is spelled in another way could end a block early. */
static int refine_until(jv *value, struct rts_err *err)
{
    const char *text = json_text(*value).data;
    struct tm parts = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest || rest - text != sizeof "2027-01-31T18:00:00" - 1 ||
        !str_eq(rest + strspn(rest, "." ALPHABET_DIGITS), "Z"))
        return rts_fail(err, RTS_BAD_STATE, "must be a time in UTC, such as 2027-01-31T18:00:00Z");
    return 0;
}

static const struct field block_keys[] = {
    { "principal", F_STRING, .required = true, .min = 1 },
    { "channel", F_STRING, .refine = channel_refine },
    { "since", F_STRING },
    { "until", F_STRING, .refine = refine_until },
    { 0 },
};
const struct field blocks_item = { .type = F_OBJECT, .fields = block_keys };

jv blocks_in_force(jv blocks)
{
    jv kept = jv_array();
    AUTO_FREE char *now = json_len(blocks) > 0 ? zone_format_instant(wall_clock_ms()) : NULL;
    JSON_EACH(it, blocks)
        if (!json_has(it.value, "until") ||
            strcmp(json_get_text(it.value, "until").data, now ?: "") > 0)
            json_push(&kept, it.value);
    return kept;
}

int blocks_add(jv *blocks, void *more, struct rts_err *err)
{
    JV_AUTO all = jv_copy(*blocks);
    JV_AUTO by_subject = jv_object();
    json_extend(&all, *(jv *)more);
    JSON_EACH(it, all) {
        AUTO_FREE char *subject = xasprintf("%s\n%s", json_get_text(it.value, "channel").data,
                                            json_get_text(it.value, "principal").data);
        json_set(&by_subject, subject, it.value);
    }
    if (json_len(by_subject) > RTS_MAX_BLOCKS)
        return rts_fail(err, RTS_TOO_LARGE, "there is no room for more than %d blocks",
                        RTS_MAX_BLOCKS);
    json_replace_take(blocks, jv_array());
    JSON_EACH(it, by_subject)
        json_push(blocks, it.value);
    return 0;
}

static int decode(struct buf *text, jv *ret, struct rts_err *err)
{
    static const struct field shape = BLOCKS_FIELD;
    struct json_bounds bounds = { RTS_MAX_ROUTING_BYTES, .max_values = 10L * RTS_MAX_BLOCKS };
    JV_AUTO all = jv_invalid();
    if (text && document_parse(text, &bounds, FORMAT_VERSION, &shape, &all, err) < 0)
        return -1;
    json_replace_take(ret, blocks_in_force(all));
    return 0;
}

static int encode(jv blocks, struct buf *out)
{
    JV_AUTO content = JSON_OBJECT_OF("version", FORMAT_VERSION, "blocks", blocks);
    json_dump(out, content);
    return 0;
}

const struct store_document blocks_document = { "blocks", "unblock everyone", decode, encode };
