/* The monitor's end of a framed answer. Distrusts the guest's pace. */
#include "serve/reply.h"

#include "serve/bounds.h"
#include "serve/frames.h"
#include "serve/link.h"

#include "base/io.h"

#include <sys/param.h>

static int send_frame(struct call *call, const char *prefix, struct span frame, struct rts_err *err)
{
    AUTO_BUF bytes = { 0 };
    buf_add_str(&bytes, prefix);
    frames_add(&bytes, frame);
    deadline_t patience = deadline_in(grant_patience_ms(call->monitor->grant));
    int r = io_write_all(call->fd, buf_span(&bytes), MIN(patience, call->deadline));
    if (r == -EPIPE || r == -ECONNRESET)
        r = -ECANCELED;
    return r < 0 ? rts_fail_errno(err, r, RTS_SYSTEM, "the worker did not take the answer") : 0;
}

int reply_begin(struct call *call, int64_t status, jv headers, const char *if_cut,
                struct rts_err *err)
{
    JV_AUTO head = JSON_OBJECT_OF("status", status, "headers", headers, "ifCut", if_cut);
    JV_AUTO text = json_dumped(head);
    call->replying = true;
    return send_frame(call, LINK_FRAMES, json_text(text), err);
}

int reply_send(struct call *call, struct span piece, struct rts_err *err)
{
    return piece.len > 0 ? send_frame(call, "", piece, err) : 0;
}

int reply_end(struct call *call, struct rts_err *err)
{
    return send_frame(call, "", span_of(""), err);
}

int reply_whole(struct call *call, int64_t status, jv headers, struct span body,
                struct rts_err *err)
{
    if (reply_begin(call, status, headers, NULL, err) < 0)
        return -1;
    while (body.len > 0) {
        struct span piece = { body.data, MIN(body.len, (size_t)BROKER_USUAL_FRAME_BYTES) };
        if (reply_send(call, piece, err) < 0)
            return -1;
        body = span_from(body, piece.len);
    }
    return reply_end(call, err);
}

int reply_value(struct call *call, int64_t status, jv value, struct rts_err *err)
{
    bool is_json = json_kind(value) != JSON_STRING && json_kind(value) != JSON_ABSENT;
    JV_AUTO headers = JSON_OBJECT_OF("content-type", is_json ? "application/json" : "text/plain");
    AUTO_BUF text = { 0 };
    if (is_json)
        json_dump(&text, value);
    return reply_whole(call, status, headers, is_json ? buf_span(&text) : json_text(value), err);
}
