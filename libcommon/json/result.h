/* Failures and warnings as JSON, for stdout and for passing between our own processes. */
#pragma once

#include "json/json.h"

/* {"code", "message", "retryable"} and whatever detail is set. */
jv result_error(const struct rts_err *err);

/* {"ok":false,"error":…} */
jv result_failure(const struct rts_err *err);

/* Records the failure that result_error wrote. Returns -1. */
int result_adopt_error(jv error, struct rts_err *err);

/* Adds err's warnings to those that `result` has. */
void result_add_warnings(jv *result, const struct rts_err *err);
void result_adopt_warnings(jv result, struct rts_err *err);
