/*
 * Failures that a caller will read.
 *
 * A function with an `err` parameter returns -1 and has filled it in. A function without one
 * returns a negative errno. Outputs are written only on success.
 */
#pragma once

#include "base/bounds.h"
#include "base/core.h"

enum rts_exit { RTS_EXIT_OK, RTS_EXIT_REFUSED, RTS_EXIT_OPERATOR };

enum rts_code {
    RTS_NO_ERROR,
    RTS_BAD_REQUEST,
    RTS_TOO_LARGE,
    RTS_REFUSED,
    RTS_NOT_FOUND,
    RTS_BUSY,
    RTS_QUOTA,
    RTS_TIMEOUT,
    RTS_CANCELLED,
    RTS_NO_CREDENTIAL,
    RTS_UPSTREAM,
    RTS_CALL_LIMIT,
    RTS_RESOURCE_LIMIT,
    RTS_WORKER_FAILED,
    RTS_UNSAFE_URL,
    RTS_APPROVAL_REQUIRED,
    RTS_USAGE,
    RTS_BAD_CONFIG,
    RTS_BAD_STATE,
    RTS_SANDBOX_UNAVAILABLE,
    RTS_CLEANUP_FAILED,
    RTS_SYSTEM,
};

struct rts_err {
    enum rts_code code;
    char message[RTS_MAX_MESSAGE_BYTES];
    bool retryable;

    /* Optional detail; rts_fail clears it, so set it afterwards. */
    char reason[32];        /* a stable word that narrows the code */
    int64_t status;         /* an upstream's HTTP status */
    int64_t retry_after_ms; /* when a retry could succeed */

    /* Reported with the result whether or not the call fails. */
    size_t n_warnings;
    char warnings[RTS_MAX_WARNINGS][RTS_MAX_MESSAGE_BYTES];
};

/* These are macros so that the compiler and the analyser can see the -1. */
#define rts_fail(err, code, ...) (error_record(err, code, __VA_ARGS__), -1)

/* The same, with a stable word for `reason`. */
#define rts_fail_because(err, code, reason, ...) \
    (error_record(err, code, __VA_ARGS__), error_set_reason(err, reason), -1)

/* Appends the text of the negative errno `r`. -ECANCELED and -ETIMEDOUT keep their own codes. */
#define rts_fail_errno(err, r, code, ...) (error_record_errno(err, r, code, __VA_ARGS__), -1)

/* Puts "context: " in front of the recorded message. */
#define rts_context(err, ...) (error_prefix(err, RTS_NO_ERROR, __VA_ARGS__), -1)

/* The same, and changes the code: a parser's bad request may be its caller's bad_config. */
#define rts_blame(err, code, ...) (error_prefix(err, code, __VA_ARGS__), -1)

void rts_warn(struct rts_err *err, const char *format, ...) PRINTF_LIKE(2);

void error_record(struct rts_err *err, enum rts_code code, const char *format, ...) PRINTF_LIKE(3);
void error_record_errno(struct rts_err *err, int r, enum rts_code code, const char *format, ...)
    PRINTF_LIKE(4);
void error_prefix(struct rts_err *err, enum rts_code code, const char *format, ...) PRINTF_LIKE(3);
/* Records the failure in `other`, and keeps our own warnings. Returns -1. */
int error_adopt(struct rts_err *err, const struct rts_err *other);
void error_set_reason(struct rts_err *err, const char *reason);

const char *error_code_name(enum rts_code code);
/* RTS_NO_ERROR for a name that we do not know. */
enum rts_code error_code_named(const char *name);
enum rts_exit error_exit_status(enum rts_code code);
