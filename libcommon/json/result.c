/* The JSON form of struct rts_err. */
#include "json/result.h"

jv result_error(const struct rts_err *err)
{
    jv error = JSON_OBJECT_OF("code", error_code_name(err->code), "message", err->message,
                              "retryable", err->retryable);
    if (*err->reason)
        json_set(&error, "reason", err->reason);
    if (err->status)
        json_set(&error, "status", err->status);
    if (err->retry_after_ms)
        json_set(&error, "retryAfterMs", err->retry_after_ms);
    return error;
}

jv result_failure(const struct rts_err *err)
{
    return JSON_OBJECT_OF("ok", jv_false(), "error", json_give(result_error(err)));
}

int result_adopt_error(jv error, struct rts_err *err)
{
    enum rts_code code = error_code_named(json_get_str(error, "code"));
    error_record(err, code ?: RTS_SYSTEM, "%s", json_get_text(error, "message").data);
    error_set_reason(err, json_get_text(error, "reason").data);
    err->retryable = json_get_bool(error, "retryable");
    err->status = json_get_int(error, "status", 0);
    err->retry_after_ms = json_get_int(error, "retryAfterMs", 0);
    return -1;
}

void result_add_warnings(jv *result, const struct rts_err *err)
{
    JV_AUTO warnings = jv_copy(json_peek(*result, "warnings"));
    for (size_t i = 0; i < err->n_warnings; i++)
        json_push(&warnings, err->warnings[i]);
    json_set(result, "warnings", warnings);
}

void result_adopt_warnings(jv result, struct rts_err *err)
{
    JSON_EACH(it, json_peek(result, "warnings"))
        rts_warn(err, "%s", json_text(it.value).data);
}
