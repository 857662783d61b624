/*
 * Writing and measuring. Not jv_dump_string: the bounds that we share with pi-roundtable-sandbox
 * are sizes of JSON.stringify's output, long integers need restoring, and libjq appends a string
 * one character at a time.
 */
#include "json/json.h"

#include "base/io.h"
#include "base/text.h"
#include "json/long_integer.h"
#include "json/plain.h"

#include <inttypes.h>
#include <stdio.h>

/* With no buffer, only counts. With a descriptor, it empties the buffer now and then. */
struct writer {
    struct buf *out;
    size_t size;
    bool has_fd;
    int fd, failure;
    deadline_t deadline;
};

static void flush(struct writer *to, struct span last)
{
    to->failure = to->failure ?: io_write_all(to->fd, buf_span(to->out), to->deadline);
    to->failure = to->failure ?: io_write_all(to->fd, last, to->deadline);
    buf_resize(to->out, 0);
}

static inline void put(struct writer *to, struct span bytes)
{
    struct buf *out = to->out;
    to->size += bytes.len;
    if (out && out->capacity - out->len > bytes.len) { /* most pieces are a byte or two */
        memcpy(out->data + out->len, bytes.data, bytes.len);
        out->data[out->len += bytes.len] = '\0';
    } else if (out && to->has_fd && out->len + bytes.len > KIB(64)) {
        flush(to, bytes);
    } else if (out) {
        buf_add(out, bytes);
    }
}

static void put_escape(struct writer *to, unsigned char c)
{
    static const char plain[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *known = memchr(plain, c, sizeof plain - 1);
    char text[] = { '\\', 'u', '0', '0', ALPHABET_HEX[c >> 4], ALPHABET_HEX[c & 15] };
    if (known)
        text[1] = letters[known - plain];
    put(to, (struct span){ text, known ? 2 : sizeof text });
}

static void put_string(struct writer *to, struct span text)
{
    put(to, span_of("\""));
    for (size_t plain; (plain = json_plain_length(text, false)) < text.len;) {
        put(to, (struct span){ text.data, plain });
        put_escape(to, (unsigned char)text.data[plain]);
        text = span_from(text, plain + 1);
    }
    put(to, text);
    put(to, span_of("\""));
}

static void put_number(struct writer *to, jv value)
{
    struct span digits = long_integer_digits(value);
    int64_t integer = json_int(value, INT64_MIN);
    if (digits.len > 0) {
        put(to, digits);
    } else if (integer != INT64_MIN) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, integer);
        put(to, span_of(text));
    } else {
        JV_AUTO text = jv_dump_string(jv_copy(value), 0);
        put(to, json_text(text));
    }
}

static void put_value(struct writer *to, jv value);

/*
 * A turn writes its history several times, so these ask libjq directly, and not through JSON_EACH.
 */
static void put_array(struct writer *to, jv array)
{
    put(to, span_of("["));
    for (int i = 0, count = jv_array_length(jv_copy(array)); i < count; i++) {
        JV_AUTO item = jv_array_get(jv_copy(array), i);
        if (i > 0)
            put(to, span_of(","));
        put_value(to, item);
    }
    put(to, span_of("]"));
}

static struct span text_of(jv string)
{
    return (struct span){ jv_string_value(string),
                          (size_t)jv_string_length_bytes(jv_copy(string)) };
}

static void put_object(struct writer *to, jv object)
{
    put(to, span_of("{"));
    for (int first = jv_object_iter(object), at = first; jv_object_iter_valid(object, at);
         at = jv_object_iter_next(object, at)) {
        JV_AUTO key = jv_object_iter_key(object, at);
        JV_AUTO member = jv_object_iter_value(object, at);
        if (at != first)
            put(to, span_of(","));
        put_string(to, text_of(key));
        put(to, span_of(":"));
        put_value(to, member);
    }
    put(to, span_of("}"));
}

static void put_value(struct writer *to, jv value)
{
    enum json_kind kind = json_kind(value);
    if (kind == JSON_STRING)
        put_string(to, text_of(value));
    else if (kind == JSON_OBJECT)
        put_object(to, value);
    else if (kind == JSON_ARRAY)
        put_array(to, value);
    else if (kind == JSON_NUMBER)
        put_number(to, value);
    else
        put(to, span_of(kind != JSON_BOOL ? "null" : json_is_true(value) ? "true" : "false"));
}

void json_dump(struct buf *out, jv value)
{
    put_value(&(struct writer){ .out = out }, value);
}

jv json_dumped(jv value)
{
    AUTO_BUF text = { 0 };
    json_dump(&text, value);
    return json_string(buf_span(&text));
}

int json_write(int fd, jv value, deadline_t deadline)
{
    AUTO_BUF piece = { 0 };
    struct writer to = { &piece, .has_fd = true, .fd = fd, .deadline = deadline };
    put_value(&to, value);
    put(&to, span_of("\n"));
    flush(&to, span_of(""));
    return to.failure;
}

size_t json_size(jv value)
{
    struct writer counter = { 0 };
    put_value(&counter, value);
    return counter.size;
}

size_t json_text_size(struct span text)
{
    struct writer counter = { 0 };
    put_string(&counter, text);
    return counter.size;
}

size_t json_tool_result_size(jv result)
{
    AUTO_BUF line = { 0 };
    json_dump(&line, result);
    buf_add_char(&line, '\n');
    return json_text_size(buf_span(&line));
}

struct span json_text_prefix(struct span text, size_t max)
{
    struct writer counter = { .size = 2 }; /* the quotes */
    for (size_t i = 0; i < text.len; i++) {
        if (json_needs_escape((unsigned char)text.data[i]))
            put_escape(&counter, (unsigned char)text.data[i]);
        else
            counter.size++;
        if (counter.size > max)
            return text_prefix(text, i);
    }
    return text;
}
