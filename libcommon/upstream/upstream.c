/* Sends one request, through this process's own libcurl or through the service's pool. */
#include "upstream/download.h"
#include "upstream/pool.h"

#include "secret/secret.h"

static int pool = -1;

void pool_use(int socket)
{
    pool = socket;
}

void upstream_close(struct upstream *upstream)
{
    secret_wipe(&upstream->key);
    secret_wipe(&upstream->proxy_login);
}

void upstream_response_free(struct upstream_response *response)
{
    jv_free(response->headers);
    buf_free(&response->body);
    *response = (struct upstream_response){ 0 };
}

static int on_tick(void *context, struct transfer_wait *wait)
{
    struct download *download = context;
    if (download->request->between_reads)
        download->request->between_reads(download->request->context);
    wait->until = download->deadline;
    return deadline_left_ms(wait->until) == 0 ? -ETIMEDOUT : 0;
}

int upstream_fail_stopped(int r, struct rts_err *err)
{
    if (r == -ETIMEDOUT)
        return rts_fail(err, RTS_TIMEOUT,
                        "no whole answer in time; callTimeoutMs and turnTimeoutMs "
                        "say how long it may take");
    return rts_fail_errno(err, r, RTS_SYSTEM, "the request was stopped");
}

int upstream_send(const struct upstream *upstream, const struct upstream_request *request,
                  struct upstream_response *ret, struct rts_err *err)
{
    upstream_response_free(ret);
    /* Only calls to models are repeated by their caller. MCP sessions stay with their turn. */
    if (pool >= 0 && request->repeat == REPEAT_BY_CALLER) {
        int r = pool_send(pool, upstream, request, ret, err);
        return r < 0 ? upstream_fail_stopped(r, err) : r == POOL_FAILED ? -1 : 0;
    }

    CLEANUP(download_free) struct download download = { upstream, request, ret };
    if (download_begin(&download, err) < 0)
        return -1;
    CURLcode code;
    int r = transfer_run_ticking(download.easy, on_tick, &download, &code);
    if (r == -ETIMEDOUT && download.deadline < upstream->deadline)
        return rts_fail_because(err, RTS_TIMEOUT, "silence", "the answer fell silent for %d ms",
                                (int)ret->silence_ms);
    return r < 0 ? upstream_fail_stopped(r, err) : download_conclude(&download, code, err);
}
