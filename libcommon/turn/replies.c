/* Recent replies, so that a host which retries a message neither pays nor answers twice. */
#include "turn/turn.h"

/* Not the display name, which may change between a message and its retry. */
static struct digest digest_request(jv request)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, json_peek(json_peek(request, "speaker"), "id"));
    json_dump(&text, json_peek(json_peek(request, "speaker"), "principalId"));
    json_dump(&text, json_peek(request, "text"));
    return digest_of(buf_span(&text));
}

int replies_find(jv replies, jv request, jv *ret, struct rts_err *err)
{
    jv record = json_find(replies, "turnId", json_get_str(request, "turnId"));
    if (json_kind(record) == JSON_ABSENT)
        return 0;
    if (!str_eq(json_get_str(record, "digest"), digest_request(request).hex))
        return rts_fail(err, RTS_BAD_REQUEST,
                        "request: turnId: was already used here with another speaker or text");
    json_replace_take(ret, jv_copy(json_peek(record, "reply")));
    return 0;
}

jv replies_with(jv replies, jv request, jv reply)
{
    jv speaker = json_peek(request, "speaker");
    struct digest digest = digest_request(request);
    JV_AUTO record = JSON_OBJECT_OF(
        "turnId", json_peek(request, "turnId"), "speakerId", json_peek(speaker, "id"),
        "principalId", json_peek(speaker, "principalId"), "digest", digest.hex, "reply", reply);
    size_t count = json_len(replies), first = count, size = json_size(record);
    while (first > 0 && count - first + 1 < RTS_MAX_STORED_REPLIES &&
           (size += json_size(json_at(replies, first - 1))) <= RTS_MAX_STORED_REPLIES_JSON_BYTES)
        first--;
    jv kept = json_slice(replies, first, count);
    json_push(&kept, record);
    return kept;
}
