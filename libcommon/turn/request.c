/* A turn's request, and the results that pipeline steps hand each other. Distrusts both. */
#include "turn/turn.h"

#include "state/routing.h"
#include "json/fields.h"
#include "json/result.h"

int turn_default_principal(jv *speaker, struct rts_err *err)
{
    (void)err;
    JV_AUTO id = jv_copy(json_peek(*speaker, "id"));
    if (!json_has(*speaker, "principalId"))
        json_set(speaker, "principalId", id);
    return 0;
}

const struct field turn_speaker_keys[] = {
    { "id", F_STRING, .required = true, .min = 1, .max = RTS_MAX_ID_CHARS },
    { "name", F_TEXT, .required = true, .max = RTS_MAX_ID_CHARS },
    { "principalId", F_STRING, .min = 1, .max = RTS_MAX_ID_CHARS },
    { 0 },
};

static const struct field request_keys[] = {
    { "channel", F_STRING, .required = true, .refine = channel_refine },
    TURN_SPEAKER_FIELD,
    { "text", F_TEXT, .required = true, .max = RTS_MAX_TEXT_CHARS },
    { "turnId", F_STRING, .min = 1, .max = RTS_MAX_ID_CHARS },
    { "reset", F_BOOL },
    { 0 },
};

int turn_check_request(jv value, jv *ret, struct rts_err *err)
{
    return fields_check(value, request_keys, ret, err) < 0 ? rts_context(err, "request") : 0;
}

bool turn_is_settled(jv input)
{
    if (!json_has_kind(input, "ok", JSON_BOOL))
        return false;
    if (!json_get_bool(input, "ok"))
        return json_has_kind(input, "error", JSON_OBJECT);
    return str_in(json_get_str(input, "route"), STR_LIST("drop", "host"));
}

int turn_find_request(jv input, jv *ret, struct rts_err *err)
{
    bool is_result = json_get_bool(input, "ok") && json_has(input, "request");
    if (is_result)
        result_adopt_warnings(input, err);
    return turn_check_request(is_result ? json_peek(input, "request") : input, ret, err);
}
