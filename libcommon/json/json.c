/* Total accessors and builders: each call into libjq comes after a check of the value's kind. */
#include "json/json.h"

#include "json/long_integer.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define EXACT_INTEGER_LIMIT 9007199254740992.0 /* 2^53 */

static void on_no_memory(void *unused)
{
    (void)unused;
    out_of_memory();
}

void json_init(void)
{
    jv_nomem_handler(on_no_memory, NULL);
}

enum json_kind json_kind(jv value)
{
    switch (jv_get_kind(value)) {
    case JV_KIND_NULL:
        return JSON_NULL;
    case JV_KIND_TRUE:
    case JV_KIND_FALSE:
        return JSON_BOOL;
    case JV_KIND_NUMBER:
        return JSON_NUMBER;
    case JV_KIND_STRING:
        return long_integer_digits(value).len > 0 ? JSON_NUMBER : JSON_STRING;
    case JV_KIND_ARRAY:
        return JSON_ARRAY;
    case JV_KIND_OBJECT:
        return JSON_OBJECT;
    default:
        return JSON_ABSENT;
    }
}

const char *json_kind_name(enum json_kind kind)
{
    static const char *const names[] = {
        "missing", "null", "true or false", "a number", "a string", "an array", "an object",
    };
    return names[kind];
}

/* Drops our reference to a value that its container still holds. */
static jv lend(jv value)
{
    jv_free(value);
    return value;
}

/*
 * Making and hashing a key costs more than looking it up, so a key that is a literal of the
 * program's is made only once. No text from outside is kept, since none lies at such an address.
 */
static jv make_key(const char *key)
{
    extern const char __executable_start[],
        __data_start[]; /* NOLINT(*-reserved-identifier,cert-dcl*) */
    static _Thread_local struct {
        const char *literal;
        jv value;
    } made[509];
    uintptr_t address = (uintptr_t)key;
    if (address < (uintptr_t)__executable_start || address >= (uintptr_t)__data_start)
        return json_from_str(key);
    typeof(*made) *slot = &made[address % ARRAY_LEN(made)];
    if (slot->literal != key) {
        slot->literal = key;
        json_replace_take(&slot->value, jv_string(key));
    }
    return jv_copy(slot->value);
}

jv json_peek(jv object, const char *key)
{
    if (jv_get_kind(object) != JV_KIND_OBJECT || !key)
        return jv_invalid();
    return lend(jv_object_get(jv_copy(object), make_key(key)));
}

jv json_peek_member(jv object, jv key)
{
    if (jv_get_kind(object) != JV_KIND_OBJECT || jv_get_kind(key) != JV_KIND_STRING)
        return jv_invalid();
    return lend(jv_object_get(jv_copy(object), jv_copy(key)));
}

jv json_at(jv array, size_t index)
{
    if (jv_get_kind(array) != JV_KIND_ARRAY || index > INT_MAX)
        return jv_invalid();
    return lend(jv_array_get(jv_copy(array), (int)index)); /* which is invalid past the end */
}

size_t json_len(jv value)
{
    jv_kind kind = jv_get_kind(value);
    if (kind == JV_KIND_ARRAY)
        return (size_t)jv_array_length(jv_copy(value));
    return kind == JV_KIND_OBJECT ? (size_t)jv_object_length(jv_copy(value)) : 0;
}

bool json_equal(jv a, jv b)
{
    if (json_kind(a) != json_kind(b))
        return false;
    /* libjq 1.6 takes two slices of one array for equal without looking at their offsets. */
    if (json_kind(a) == JSON_ARRAY) {
        JSON_EACH(it, a)
            if (!json_equal(it.value, json_at(b, it.index)))
                return false;
        return json_len(a) == json_len(b);
    }
    return json_kind(a) == JSON_ABSENT || jv_equal(jv_copy(a), jv_copy(b));
}

struct span json_text(jv value)
{
    if (json_kind(value) != JSON_STRING)
        return span_of("");
    return (struct span){ jv_string_value(value), (size_t)jv_string_length_bytes(jv_copy(value)) };
}

const char *json_str(jv value)
{
    struct span text = json_text(value);
    bool is_string = text.len > 0 || json_kind(value) == JSON_STRING;
    return is_string && strlen(text.data) == text.len ? text.data : NULL;
}

double json_number(jv value, double fallback)
{
    struct span digits = long_integer_digits(value);
    if (digits.len > 0)
        return strtod(digits.data, NULL);
    return json_kind(value) == JSON_NUMBER ? jv_number_value(value) : fallback;
}

int64_t json_int(jv value, int64_t fallback)
{
    double number = json_number(value, 0.5);
    if (!(number > -EXACT_INTEGER_LIMIT && number < EXACT_INTEGER_LIMIT))
        return fallback;
    return (double)(int64_t)number == number ? (int64_t)number : fallback;
}

bool json_is_true(jv value)
{
    return jv_get_kind(value) == JV_KIND_TRUE;
}

jv json_find(jv array, const char *key, const char *wanted)
{
    JSON_EACH(it, array)
        if (str_eq(json_get_str(it.value, key), wanted))
            return it.value;
    return jv_invalid();
}

bool json_contains_take(jv array, jv wanted)
{
    JV_AUTO owned = wanted;
    JSON_EACH(it, array)
        if (json_equal(it.value, owned))
            return true;
    return false;
}

jv json_from_strings(const char *const *list)
{
    jv array = jv_array();
    for (; list && *list; list++)
        json_push(&array, *list);
    return array;
}

void json_to_strv(jv array, struct strv *into)
{
    JSON_EACH(it, array)
        if (json_str(it.value))
            strv_add(into, json_str(it.value));
}

bool json_next(struct json_cursor *cursor)
{
    jv container = cursor->container;
    bool first = !cursor->started;
    cursor->started = true;
    cursor->index = first ? 0 : cursor->index + 1;

    if (json_kind(container) != JSON_OBJECT) {
        cursor->key = jv_invalid();
        cursor->value = json_at(container, cursor->index);
        return jv_is_valid(cursor->value);
    }
    cursor->position =
        first ? jv_object_iter(container) : jv_object_iter_next(container, cursor->position);
    if (!jv_object_iter_valid(container, cursor->position))
        return false;
    cursor->key = lend(jv_object_iter_key(container, cursor->position));
    cursor->value = lend(jv_object_iter_value(container, cursor->position));
    return true;
}

jv json_string(struct span text)
{
    if (text.len > INT_MAX / 4) /* repair can triple it */
        out_of_memory();
    return jv_string_sized(text.len > 0 ? text.data : "", (int)text.len);
}

jv json_from_str(const char *text)
{
    return text ? json_string(span_of(text)) : jv_invalid();
}

jv json_format(const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;
    va_start(args, format);
    int n = vasprintf(&text, format, args);
    va_end(args);
    if (n < 0)
        out_of_memory();
    return json_from_str(text);
}

jv json_integer(int64_t value)
{
    return jv_number((double)value);
}

jv json_from_size(uint64_t value)
{
    return jv_number((double)value);
}

/* Copied item by item: libjq's own slices keep their offset in 16 bits. */
jv json_slice(jv array, size_t from, size_t to)
{
    jv slice = jv_array();
    for (size_t i = from; i < to && i < json_len(array); i++)
        json_push(&slice, json_at(array, i));
    return slice;
}

void json_set_member_take(jv *object, jv key, jv value)
{
    if (json_kind(*object) != JSON_OBJECT)
        json_replace_take(object, jv_object());
    if (jv_is_valid(value) && json_kind(key) == JSON_STRING)
        *object = jv_object_set(*object, jv_copy(key), value);
    else
        jv_free(value);
}

void json_set_take(jv *object, const char *key, jv value)
{
    JV_AUTO name = make_key(key);
    json_set_member_take(object, name, value);
}

jv json_with(jv object, const char *key, jv value)
{
    json_set_take(&object, key, value);
    return object;
}

void json_set_at_take(jv *array, size_t index, jv value)
{
    if (json_kind(*array) != JSON_ARRAY)
        json_replace_take(array, jv_array());
    if (jv_is_valid(value) && index <= json_len(*array))
        *array = jv_array_set(*array, (int)index, value);
    else
        jv_free(value);
}

void json_push_take(jv *array, jv value)
{
    json_set_at_take(array, json_kind(*array) == JSON_ARRAY ? json_len(*array) : 0, value);
}

void json_delete(jv *object, const char *key)
{
    if (json_kind(*object) == JSON_OBJECT)
        *object = jv_object_delete(*object, make_key(key));
}

void json_append_text(jv *array, size_t index, const char *key, struct span text)
{
    /* libjq appends in place only to a value that nothing else refers to. */
    JV_AUTO item = jv_copy(json_at(*array, index));
    json_set_at_take(array, index, jv_null());
    jv string =
        json_has_kind(item, key, JSON_STRING) ? jv_copy(json_peek(item, key)) : jv_string("");
    json_set(&item, key, jv_null());
    json_set_take(&item, key, jv_string_append_buf(string, text.data, (int)text.len));
    json_set_at_take(array, index, json_take(&item));
}

void json_extend(jv *container, jv more)
{
    JSON_EACH(it, more) {
        if (json_kind(more) == JSON_OBJECT)
            json_set_member_take(container, it.key, jv_copy(it.value));
        else
            json_push(container, it.value);
    }
}

jv json_pick(jv object, const char *const *keys)
{
    jv picked = jv_object();
    for (; *keys; keys++)
        json_set(&picked, *keys, json_peek(object, *keys));
    return picked;
}
