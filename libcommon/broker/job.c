/* The attached program's side: reading the job that broker_spawn has left for it. */
#include "broker/broker.h"

#include <fcntl.h>

int broker_check_attached(struct rts_err *err)
{
    if (fcntl(BROKER_JOB_FD, F_GET_SEALS) < 0)
        return rts_fail(err, RTS_USAGE, "--attached is for other rts programs");
    return 0;
}

int broker_read_job(jv *ret, struct rts_err *err)
{
    struct json_bounds bounds = { RTS_MAX_ENVELOPE_BYTES, .max_values = 2L * RTS_MAX_JSON_VALUES };
    AUTO_CLOSE int fd = BROKER_JOB_FD;
    if (json_read(fd, &bounds, NO_DEADLINE, ret, err) < 0)
        return rts_blame(err, RTS_SYSTEM, "%s's job", program_invocation_short_name);
    if (!str_eq(json_get_str(*ret, "version"), RTS_VERSION))
        return rts_fail(err, RTS_SYSTEM,
                        "%s is version " RTS_VERSION
                        ", unlike the program beside it; install rts again",
                        program_invocation_short_name);
    return 0;
}
