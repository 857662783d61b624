/* Answers, through libmicrohttpd. Unless a route says more, a failure is only its status's name. */
#include "serve/response.h"

#include "serve/bounds.h"

#include <sys/param.h>

static enum MHD_Result queue(struct connection *c, struct MHD_Response *response, int64_t status,
                             jv headers)
{
    if (!response)
        return MHD_NO;
    JSON_EACH(it, headers)
        MHD_add_response_header(response, json_text(it.key).data, json_text(it.value).data);
    MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result queued = MHD_queue_response(c->http, (unsigned)status, response);
    MHD_destroy_response(response);
    return queued;
}

enum MHD_Result response_queue_whole(struct connection *c)
{
    const struct route *route = c->head.route;
    const char *name = MHD_get_reason_phrase_for((unsigned)c->status);
    bool ok = c->status == MHD_HTTP_OK, explained = !ok && route && route->explain;
    if (explained) {
        JV_AUTO explanation = route->explain(c->status, c->answer.len > 0 ? c->answer.data : name);
        buf_resize(&c->answer, 0);
        json_dump(&c->answer, explanation);
    }
    bool is_json = ok || explained;
    struct span body = is_json ? buf_span(&c->answer) : span_of(name);
    JV_AUTO headers = JSON_OBJECT_OF("Content-Type", is_json ? "application/json" : "text/plain");
    return queue(
        c, MHD_create_response_from_buffer(body.len, (void *)body.data, MHD_RESPMEM_MUST_COPY),
        c->status, headers);
}

static ssize_t read_frames(void *connection, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct connection *c = connection;
    if (c->unsent.len == 0 && c->cut)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (c->unsent.len == 0) {
        enum frames_news news = frames_next(&c->frames, c->call, &c->unsent);
        if (news == FRAMES_COMPLETE)
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (news == FRAMES_NOT_YET) {
            connection_suspend(c, PHASE_STARVED);
            return 0;
        }
        c->cut = news == FRAMES_CUT;
        if (c->cut)
            c->unsent = json_get_text(c->frames_head, "ifCut");
        if (c->unsent.len == 0)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t length = MIN(room, c->unsent.len);
    memcpy(out, c->unsent.data, length);
    c->unsent = span_from(c->unsent, length);
    connection_enter(c, PHASE_STREAMING);
    return (ssize_t)length;
}

enum MHD_Result response_queue_frames(struct connection *c)
{
    return queue(c,
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BROKER_USUAL_FRAME_BYTES,
                                                   read_frames, c, NULL),
                 json_get_int(c->frames_head, "status", 0), json_peek(c->frames_head, "headers"));
}
