/* Distrusts the model's arguments. None can name another speaker: their notes are not here. */
#include "memory.h"

#include "base/text.h"
#include "json/fields.h"

#include <utf8proc.h>

static const char *const scopes[] = { "speaker", "channel", NULL };

static int trim(jv *text, struct rts_err *err)
{
    (void)err;
    json_replace_take(text, json_string(text_trim(json_text(*text))));
    return 0;
}

/* Models add arguments of their own, which do no harm. */
static int check_arguments(jv arguments, bool needs_key, jv *ret, struct rts_err *err)
{
    const struct field keys[] = {
        { "scope", F_STRING, .required = true, .choices = scopes },
        { "key", F_TEXT, .required = needs_key, .refine = trim },
        { "text", F_TEXT },
        { "query", F_TEXT },
        { 0 },
    };
    struct field shape = { .type = F_OBJECT, .open = true, .fields = keys };
    return field_check(arguments, &shape, ret, err);
}

static struct notes_room read_room(jv room)
{
    return (struct notes_room){ json_get_int(room, "entries", RTS_MAX_NOTES),
                                json_get_int(room, "bytes", RTS_MAX_NOTES_JSON_BYTES) };
}

struct memory memory_from_input(jv input)
{
    return (struct memory){
        .notes = json_slice(json_peek(input, "notes"), 0, SIZE_MAX),
        .speaker_id = json_get_text(json_peek(input, "speaker"), "id").data,
        .room = read_room(json_peek(input, "room")),
        .share = read_room(json_peek(input, "share")),
        .has_share = json_has(input, "share"),
    };
}

static void fold_case(struct span text, struct buf *out)
{
    uint32_t c;
    for (size_t length; (length = text_decode(text, &c)) > 0; text = span_from(text, length))
        text_encode(out, (uint32_t)utf8proc_tolower(utf8proc_toupper((utf8proc_int32_t)c)));
}

static bool matches(jv note, struct span folded_query)
{
    AUTO_BUF folded = { 0 };
    fold_case(json_get_text(note, "key"), &folded);
    buf_add_char(&folded, ' ');
    fold_case(json_get_text(note, "text"), &folded);
    return span_find(buf_span(&folded), folded_query) != NULL;
}

/* An empty key or query selects nothing out. */
static jv list(const struct memory *memory, const char *scope, struct span key, struct span query)
{
    AUTO_BUF folded = { 0 };
    fold_case(query, &folded);
    JV_AUTO found = jv_array();
    JSON_EACH(it, memory->notes)
        if (str_eq(json_get_str(it.value, "scope"), scope) &&
            (key.len == 0 || span_eq(key, json_get_text(it.value, "key"))) &&
            (query.len == 0 || matches(it.value, buf_span(&folded))))
            json_push_take(&found, json_pick(it.value, STR_LIST("key", "text")));
    return json_dumped(found);
}

jv memory_listing(const struct memory *memory, const char *scope)
{
    return list(memory, scope, span_of(""), span_of(""));
}

int memory_get(struct memory *memory, jv arguments, jv *ret, struct rts_err *err)
{
    JV_AUTO wanted = jv_invalid();
    if (check_arguments(arguments, false, &wanted, err) < 0)
        return -1;
    json_replace_take(ret, list(memory, json_get_str(wanted, "scope"), json_get_text(wanted, "key"),
                                json_get_text(wanted, "query")));
    return 0;
}

/* `count` is 1 for a note that comes, and -1 for one that goes. */
static void account(struct memory *memory, jv note, int64_t count)
{
    int64_t bytes = count * notes_cost(note, memory->speaker_id);
    memory->room.entries -= count;
    memory->room.bytes -= bytes;
    if (memory->has_share && notes_is_mine(note)) {
        memory->share.entries -= count;
        memory->share.bytes -= bytes;
    }
    memory->changed = true;
}

/* The memory as it would be without the note in `slot`'s place. */
static struct memory without(const struct memory *memory, jv slot)
{
    struct memory rest = *memory;
    rest.notes = jv_array();
    JSON_EACH(it, memory->notes) {
        if (notes_same_slot(it.value, slot))
            account(&rest, it.value, -1);
        else
            json_push(&rest.notes, it.value);
    }
    return rest;
}

static bool is_overdrawn(struct notes_room room)
{
    return room.entries < 0 || room.bytes < 0;
}

static void adopt(struct memory *memory, struct memory next)
{
    jv_free(memory->notes);
    *memory = next;
}

int memory_remove(struct memory *memory, jv arguments, jv *ret, struct rts_err *err)
{
    JV_AUTO slot = jv_invalid();
    if (check_arguments(arguments, true, &slot, err) < 0)
        return -1;
    adopt(memory, without(memory, slot));
    json_replace_take(ret, json_from_str("Removed."));
    return 0;
}

int memory_set(struct memory *memory, jv arguments, jv *ret, struct rts_err *err)
{
    JV_AUTO note = jv_invalid();
    if (check_arguments(arguments, true, &note, err) < 0 || notes_check(note, err) < 0)
        return -1;
    json_delete(&note, "query");
    if (memory->has_share)
        json_set(&note, "mine", jv_true());

    struct memory next = without(memory, note);
    account(&next, note, 1);
    if (is_overdrawn(next.room) || is_overdrawn(next.share)) {
        jv_free(next.notes);
        return rts_fail(err, RTS_REFUSED, "%s notes are full; remove one first",
                        is_overdrawn(next.share) ? "this speaker's" : "this channel's");
    }
    json_push(&next.notes, note);
    adopt(memory, next);
    json_replace_take(ret, json_from_str("Saved."));
    return 0;
}
