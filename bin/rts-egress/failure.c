/* A refusal or a failure, as a response of our own. */
#include "failure.h"

#include <http_parser.h>

const char *failure_reason(const struct rts_err *err)
{
    return *err->reason ? err->reason : error_code_name(err->code);
}

bool failure_is_private(const struct rts_err *err)
{
    return err->code == RTS_NO_CREDENTIAL || error_exit_status(err->code) == RTS_EXIT_OPERATOR;
}

int failure_status(const struct rts_err *err)
{
    switch (err->code) {
    case RTS_BAD_REQUEST:
        return HTTP_STATUS_BAD_REQUEST;
    case RTS_REFUSED:
    case RTS_UNSAFE_URL:
        return HTTP_STATUS_FORBIDDEN;
    case RTS_NOT_FOUND:
        return HTTP_STATUS_NOT_FOUND;
    case RTS_TOO_LARGE:
        return HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE;
    case RTS_BUSY:
    case RTS_CANCELLED:
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    case RTS_TIMEOUT:
        return HTTP_STATUS_GATEWAY_TIMEOUT;
    default:
        return HTTP_STATUS_BAD_GATEWAY;
    }
}

void failure_explain(const struct rts_err *err, struct buf *out)
{
    int status = failure_status(err);
    const char *secretive = err->code == RTS_NO_CREDENTIAL
                                ? "the credential for this host is not available"
                                : "the proxy has failed";
    AUTO_FREE char *body =
        xasprintf("rts-egress: %s\n", failure_is_private(err) ? secretive : err->message);
    buf_printf(out,
               "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nX-Rts-Reason: %s\r\n"
               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
               status, http_status_str((enum http_status)status), failure_reason(err), strlen(body),
               body);
}
