/* Table-driven validation. Distrusts the value; messages name keys but never quote values. */
#include "json/fields.h"

#include "base/text.h"

#include <inttypes.h>

enum { SHOWN_KEY_BYTES = 64 };

struct walk {
    struct buf path; /* of the value that failed. It is built backwards, on the way out */
    struct rts_err *err;
};

static int check_value(struct walk *walk, jv *value, const struct field *field);

static int fail_within(struct walk *walk, struct buf *step)
{
    if (walk->path.len > 0 && *walk->path.data != '[')
        buf_add_char(step, '.');
    buf_add(step, buf_span(&walk->path));
    buf_move(&walk->path, step);
    return -1;
}

static int fail_at_key(struct walk *walk, struct span key)
{
    AUTO_BUF step = { 0 };
    text_escape(&step, text_prefix(key, SHOWN_KEY_BYTES));
    return fail_within(walk, &step);
}

static int fail_at_index(struct walk *walk, size_t index)
{
    AUTO_BUF step = { 0 };
    buf_printf(&step, "[%zu]", index);
    return fail_within(walk, &step);
}

static int check_kind(jv value, const struct field *field, struct rts_err *err)
{
    static const enum json_kind kinds[] = {
        [F_BOOL] = JSON_BOOL,     [F_INT] = JSON_NUMBER,  [F_NUMBER] = JSON_NUMBER,
        [F_STRING] = JSON_STRING, [F_TEXT] = JSON_STRING, [F_ARRAY] = JSON_ARRAY,
        [F_OBJECT] = JSON_OBJECT,
    };
    enum json_kind wanted = kinds[field->type], found = json_kind(value);
    if (field->type == F_ANY || found == wanted)
        return 0;
    bool unquoted = wanted == JSON_STRING && found == JSON_NUMBER;
    return rts_fail(err, RTS_BAD_REQUEST, "must be %s, not %s%s", json_kind_name(wanted),
                    json_kind_name(found),
                    unquoted ? " (quote it: a long number loses digits in most JSON tools)" : "");
}

static int check_number(jv value, const struct field *field, struct rts_err *err)
{
    double number = json_number(value, 0);
    const char *noun = field->type == F_INT ? "a whole number" : "a number";
    bool whole = field->type != F_INT || json_int(value, INT64_MIN) != INT64_MIN;
    if (whole && number >= (double)field->min && (!field->max || number <= (double)field->max))
        return 0;
    if (!field->max)
        return rts_fail(err, RTS_BAD_REQUEST, "must be %s of at least %" PRId64, noun, field->min);
    return rts_fail(err, RTS_BAD_REQUEST, "must be %s from %" PRId64 " to %" PRId64, noun,
                    field->min, field->max);
}

static int check_length(size_t length, const char *unit, const struct field *field,
                        struct rts_err *err)
{
    if (length == 0 && field->min > 0)
        return rts_fail(err, RTS_BAD_REQUEST, "must not be empty");
    if (length < (size_t)field->min)
        return rts_fail(err, RTS_BAD_REQUEST, "needs at least %" PRId64 " %s", field->min, unit);
    if (field->max && length > (size_t)field->max)
        return rts_fail(err, RTS_TOO_LARGE, "has %zu %s; the limit is %" PRId64, length, unit,
                        field->max);
    return 0;
}

static int check_string(jv value, const struct field *field, struct rts_err *err)
{
    if (field->type == F_STRING && !json_str(value))
        return rts_fail(err, RTS_BAD_REQUEST, "must not hold a NUL character");
    if (field->choices && !str_in(json_str(value), field->choices)) {
        AUTO_BUF list = { 0 };
        for (const char *const *choice = field->choices; *choice; choice++)
            buf_printf(&list, "%s\"%s\"", list.len ? " or " : "", *choice);
        return rts_fail(err, RTS_BAD_REQUEST, "must be %s", buf_str(&list));
    }
    /* Counting is not needed for a long text that no bound could touch. */
    if (!field->min && (!field->max || json_text(value).len <= (size_t)field->max))
        return 0;
    return check_length(text_chars(json_text(value)), "characters", field, err);
}

static int check_items(struct walk *walk, jv *container, const struct field *field)
{
    if (check_length(json_len(*container), "items", field, walk->err) < 0)
        return -1;
    if (!field->item)
        return 0;

    JV_AUTO checked = field->type == F_ARRAY ? jv_array() : jv_object();
    JSON_EACH(it, *container) {
        JV_AUTO item = jv_copy(it.value);
        if (check_value(walk, &item, field->item) < 0)
            return field->type == F_ARRAY ? fail_at_index(walk, it.index)
                                          : fail_at_key(walk, json_text(it.key));
        if (field->type == F_ARRAY)
            json_push(&checked, item);
        else
            json_set_member_take(&checked, it.key, json_take(&item));
    }
    json_replace_take(container, json_take(&checked));
    return 0;
}

static int check_key(struct walk *walk, jv key, const struct field *fields)
{
    const char *name = json_str(key);
    for (const struct field *field = fields; field->name; field++)
        if (str_eq(name, field->name))
            return 0;

    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (const struct field *field = fields; field->name; field++) {
        size_t distance = text_distance(json_text(key).data, field->name);
        if (distance < least) {
            least = distance;
            nearest = field->name;
        }
    }
    fail_at_key(walk, json_text(key));
    if (!nearest)
        return rts_fail(walk->err, RTS_BAD_REQUEST, "unknown key");
    return rts_fail(walk->err, RTS_BAD_REQUEST, "unknown key; the nearest known key is \"%s\"",
                    nearest);
}

static int check_members(struct walk *walk, jv *object, const struct field *of)
{
    JSON_EACH(it, of->open ? jv_invalid() : *object)
        if (check_key(walk, it.key, of->fields) < 0)
            return -1;

    JV_AUTO checked = jv_object();
    size_t unseen = json_len(*object);
    for (const struct field *field = of->fields; field->name; field++) {
        if (unseen == 0 && !field->required && !field->fallback)
            continue;
        JV_AUTO member = jv_copy(json_peek(*object, field->name));
        unseen -= unseen > 0 && jv_is_valid(member);
        if (json_kind(member) <= JSON_NULL && !field->required) {
            if (!field->fallback)
                continue;
            json_replace_take(&member, json_parse_or_absent(span_of(field->fallback)));
        }
        if (field_require(jv_is_valid(member), "is missing", walk->err) < 0 ||
            check_value(walk, &member, field) < 0)
            return fail_at_key(walk, span_of(field->name));
        json_set(&checked, field->name, member);
    }
    json_replace_take(object, json_take(&checked));
    return 0;
}

static int check_value(struct walk *walk, jv *value, const struct field *field)
{
    int r = check_kind(*value, field, walk->err);
    if (r < 0)
        return r;
    if (field->type == F_INT || field->type == F_NUMBER)
        r = check_number(*value, field, walk->err);
    else if (field->type == F_STRING || field->type == F_TEXT)
        r = check_string(*value, field, walk->err);
    else if (field->type == F_OBJECT && field->fields)
        r = check_members(walk, value, field);
    else if (field->type == F_OBJECT || field->type == F_ARRAY)
        r = check_items(walk, value, field);
    return r == 0 && field->refine ? field->refine(value, walk->err) : r;
}

int field_check(jv value, const struct field *field, jv *ret, struct rts_err *err)
{
    struct walk walk = { .err = err };
    JV_AUTO checked = jv_copy(value);
    int r = check_value(&walk, &checked, field);
    if (r < 0 && field->name)
        fail_at_key(&walk, span_of(field->name));
    if (r == 0)
        json_replace_take(ret, json_take(&checked));
    else if (walk.path.len > 0)
        r = rts_context(err, "%s", walk.path.data);
    buf_free(&walk.path);
    return r;
}

int fields_check(jv value, const struct field *fields, jv *ret, struct rts_err *err)
{
    return field_check(value, &(struct field){ .type = F_OBJECT, .fields = fields }, ret, err);
}
