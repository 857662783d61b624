/* What an upstream's answer means, and what of it may go on to a guest or to the operator. */
#include "upstream/upstream.h"

#include "upstream/bounds.h"

#include "base/text.h"
#include "secret/secret.h"

#include <curl/curl.h>

int upstream_parse(struct span text, jv *ret, struct rts_err *err)
{
    struct json_bounds bounds = { .repair_utf8 = true };
    if (json_parse(text_without_bom(text), &bounds, ret, err) < 0)
        return rts_blame(err, RTS_UPSTREAM, "the answer cannot be used");
    return 0;
}

int upstream_release(const struct upstream *upstream, jv answer, struct rts_err *err)
{
    if (json_kind(answer) != JSON_OBJECT)
        return rts_fail(err, RTS_UPSTREAM, "the answer is not a JSON object");
    /* The very bytes that the guest would get. */
    AUTO_SECRET text = { 0 };
    json_dump(&text, answer);
    return secret_is_echoed(buf_span(&upstream->key), buf_span(&text)) ? upstream_withhold(err) : 0;
}

int upstream_withhold(struct rts_err *err)
{
    return rts_fail_because(err, RTS_UPSTREAM, "echo",
                            "the answer repeats the credential, so it was withheld");
}

int upstream_fail(const struct upstream *upstream, int64_t status, struct span explanation,
                  struct rts_err *err)
{
    /* Masked before it is cut: half a key would no longer be recognised. */
    AUTO_BUF masked = { 0 };
    secret_mask(buf_span(&upstream->key), text_trim(explanation), &masked);
    struct span shown = text_prefix(buf_span(&masked), UPSTREAM_MAX_EXPLANATION_BYTES);
    if (status >= 300 && status < 400)
        shown = span_of("a redirect, which is never followed; configure the URL that it leads to");
    error_record(err, RTS_UPSTREAM, "%.*s", (int)shown.len, shown.data);
    if (status > 0)
        error_record(err, RTS_UPSTREAM, "status %d%s%.*s", (int)status, shown.len ? ": " : "",
                     (int)shown.len, shown.data);
    err->status = status;
    return -1;
}

int64_t upstream_pause_ms(double ms)
{
    enum { LONGEST_MS = 24 * 60 * 60 * 1000 };
    return ms > LONGEST_MS ? LONGEST_MS : ms > 0 ? (int64_t)ms : 0;
}

int64_t upstream_retry_after_ms(const struct upstream_response *response)
{
    const char *in_ms = json_get_str(response->headers, "retry-after-ms");
    const char *text = in_ms ?: json_get_str(response->headers, "retry-after");
    if (!text)
        return -1;
    char *end;
    double ms = strtod(text, &end) * (in_ms ? 1 : 1000);
    if (end == text || *end) {
        time_t date = curl_getdate(text, NULL);
        if (date < 0)
            return -1;
        ms = (double)date * 1000 - (double)wall_clock_ms();
    }
    return upstream_pause_ms(ms);
}
