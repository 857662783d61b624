/* The table of error codes, and the recording of failures. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    enum rts_exit exit;
    bool retryable;
} codes[] = {
    [RTS_NO_ERROR] = { "", RTS_EXIT_REFUSED, false },
    [RTS_BAD_REQUEST] = { "bad_request", RTS_EXIT_REFUSED, false },
    [RTS_TOO_LARGE] = { "too_large", RTS_EXIT_REFUSED, false },
    [RTS_REFUSED] = { "refused", RTS_EXIT_REFUSED, false },
    [RTS_NOT_FOUND] = { "not_found", RTS_EXIT_REFUSED, false },
    [RTS_BUSY] = { "busy", RTS_EXIT_REFUSED, true },
    [RTS_QUOTA] = { "quota", RTS_EXIT_REFUSED, true },
    [RTS_TIMEOUT] = { "timeout", RTS_EXIT_REFUSED, true },
    [RTS_CANCELLED] = { "cancelled", RTS_EXIT_REFUSED, false },
    [RTS_NO_CREDENTIAL] = { "no_credential", RTS_EXIT_REFUSED, false },
    [RTS_UPSTREAM] = { "upstream", RTS_EXIT_REFUSED, false },
    [RTS_CALL_LIMIT] = { "call_limit", RTS_EXIT_REFUSED, false },
    [RTS_RESOURCE_LIMIT] = { "resource_limit", RTS_EXIT_REFUSED, false },
    [RTS_WORKER_FAILED] = { "worker_failed", RTS_EXIT_REFUSED, false },
    [RTS_UNSAFE_URL] = { "unsafe_url", RTS_EXIT_REFUSED, false },
    [RTS_APPROVAL_REQUIRED] = { "approval_required", RTS_EXIT_REFUSED, false },
    [RTS_USAGE] = { "usage", RTS_EXIT_OPERATOR, false },
    [RTS_BAD_CONFIG] = { "bad_config", RTS_EXIT_OPERATOR, false },
    [RTS_BAD_STATE] = { "bad_state", RTS_EXIT_OPERATOR, false },
    [RTS_SANDBOX_UNAVAILABLE] = { "sandbox_unavailable", RTS_EXIT_OPERATOR, false },
    [RTS_CLEANUP_FAILED] = { "cleanup_failed", RTS_EXIT_OPERATOR, false },
    [RTS_SYSTEM] = { "system", RTS_EXIT_OPERATOR, false },
};

const char *error_code_name(enum rts_code code)
{
    return codes[code].name;
}

enum rts_code error_code_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(codes); i++)
        if (str_eq(name, codes[i].name))
            return (enum rts_code)i;
    return RTS_NO_ERROR;
}

enum rts_exit error_exit_status(enum rts_code code)
{
    return codes[code].exit;
}

static void set_code(struct rts_err *err, enum rts_code code)
{
    err->code = code;
    err->retryable = codes[code].retryable;
    err->reason[0] = '\0';
    err->status = 0;
    err->retry_after_ms = 0;
}

/* Formats aside first, since the arguments and `tail` may point into the old message. */
__attribute__((format(printf, 2, 0))) static void
set_message(struct rts_err *err, const char *format, va_list args, const char *tail)
{
    char text[sizeof err->message];
    int n = vsnprintf(text, sizeof text, format, args);
    if (tail && n >= 0 && (size_t)n < sizeof text)
        IGNORE(snprintf(text + n, sizeof text - (size_t)n, ": %s", tail));
    snprintf(err->message, sizeof err->message, "%s", text);
}

void error_record(struct rts_err *err, enum rts_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(err, format, args, NULL);
    va_end(args);
    set_code(err, code);
}

void error_record_errno(struct rts_err *err, int r, enum rts_code code, const char *format, ...)
{
    const char *cause = strerror(-r);
    if (r == -ECANCELED) {
        code = RTS_CANCELLED;
        cause = "cancelled";
    } else if (r == -ETIMEDOUT) {
        code = RTS_TIMEOUT;
        cause = "out of time";
    }
    va_list args;
    va_start(args, format);
    set_message(err, format, args, cause);
    va_end(args);
    set_code(err, code);
}

void error_prefix(struct rts_err *err, enum rts_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_message(err, format, args, err->message);
    va_end(args);
    if (code != RTS_NO_ERROR && err->code != RTS_CANCELLED)
        set_code(err, code);
}

void error_set_reason(struct rts_err *err, const char *reason)
{
    snprintf(err->reason, sizeof err->reason, "%s", reason);
}

int error_adopt(struct rts_err *err, const struct rts_err *other)
{
    memcpy(err, other, offsetof(struct rts_err, n_warnings));
    return -1;
}

void rts_warn(struct rts_err *err, const char *format, ...)
{
    if (err->n_warnings == RTS_MAX_WARNINGS)
        return;
    char *slot = err->warnings[err->n_warnings];
    va_list args;
    va_start(args, format);
    vsnprintf(slot, sizeof err->warnings[0], format, args);
    va_end(args);
    for (size_t i = 0; i < err->n_warnings; i++)
        if (str_eq(err->warnings[i], slot))
            return;
    err->n_warnings++;
}
