/*
 * Puts a turn's images into a request. Until the request is JSON text, a random mark stands for
 * each, so an image is copied only once. No worker knows the mark, so none can place one.
 */
#include "base/text.h"
#include "conversation/chat.h"
#include "model/model.h"

enum { MARK_BYTES = 32 };
static char mark[MARK_BYTES + 1]; /* which is followed by the image's number, as one letter */
_Static_assert(RTS_MAX_IMAGES <= 26, "an image's number is one letter");

/* `seen` has a bit for each image that the request has shown already. */
static int mark_part(const struct images *images, jv *part, unsigned *seen, struct rts_err *err)
{
    const char *handle = json_get_str(json_peek(*part, "image_url"), "url");
    int64_t number;
    if (!handle)
        return 0;
    if (text_to_int(str_after(handle, CHAT_IMAGE_HANDLE), 0, (int64_t)images->list.len - 1,
                    &number) < 0 ||
        *seen & 1U << number)
        return rts_fail(err, RTS_BAD_REQUEST,
                        "the worker named an image twice, or one that is not attached");
    *seen |= 1U << number;
    if (!*mark)
        random_text(mark, MARK_BYTES, ALPHABET_HEX);
    JV_AUTO url = json_format("data:%s;base64,%s%c", images->list.items[number].type, mark,
                              (char)('a' + number));
    json_set_take(part, "image_url", JSON_OBJECT_OF("url", url));
    return 0;
}

int images_mark(const struct images *images, bool has_vision, jv *request, int64_t *ret_count,
                struct rts_err *err)
{
    JV_AUTO messages = jv_array();
    unsigned seen = 0;
    JSON_EACH(it, json_peek(*request, "messages")) {
        JV_AUTO message = jv_copy(it.value);
        JV_AUTO parts = jv_invalid();
        JSON_EACH(given, json_peek(it.value, "content")) {
            JV_AUTO part = jv_copy(given.value);
            if (mark_part(images, &part, &seen, err) < 0)
                return -1;
            json_push(&parts, part);
        }
        if (jv_is_valid(parts) && !has_vision) {
            AUTO_BUF text = { 0 };
            buf_add_str(&text, "[You cannot open the images that are attached to this message.]\n");
            chat_join_text(parts, &text);
            json_replace_take(&parts, json_string(buf_span(&text)));
        }
        json_set(&message, "content", parts);
        json_push(&messages, message);
    }
    json_set(request, "messages", messages);
    *ret_count = has_vision ? __builtin_popcount(seen) : 0;
    return 0;
}

int images_fill(const struct images *images, struct buf *text)
{
    AUTO_BUF filled = { 0 };
    struct span rest = buf_span(text);
    size_t most = rest.len;
    LIST_EACH(image, images->list)
        most += (size_t)image->length;
    buf_reserve(&filled, most);
    for (const char *found; (found = span_find(rest, span_of(mark)));) {
        const struct image *image = &images->list.items[found[MARK_BYTES] - 'a'];
        size_t before = (size_t)(found - rest.data), length = (size_t)image->length;
        buf_add(&filled, (struct span){ rest.data, before });
        if (image->data)
            memcpy(buf_reserve(&filled, length), image->data, length);
        else if (pread(images->file, buf_reserve(&filled, length), length, image->at) !=
                 image->length)
            return -EIO;
        buf_resize(&filled, filled.len + length);
        rest = span_from(rest, before + MARK_BYTES + 1);
    }
    buf_add(&filled, rest);
    buf_move(text, &filled);
    return 0;
}
