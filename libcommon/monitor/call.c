/* Gives a call its secrets, and charges its use of the model to the caller's quotas. */
#include "monitor/call.h"

#include "secret/secret.h"

#include <sys/param.h>

struct call call_begin(struct monitor *monitor)
{
    deadline_t own = deadline_in(monitor->job->call_timeout_ms);
    return (struct call){ monitor, MIN(own, monitor->deadline), .fd = -1 };
}

int call_check_claim(struct call *call, struct rts_err *err)
{
    struct monitor *monitor = call->monitor;
    return *monitor->claim.token
               ? store_ops(monitor->plan)->check_claim(monitor->plan, &monitor->claim, err)
               : 0;
}

int call_ask_host(struct call *call, jv question, jv *ret, struct rts_err *err)
{
    struct monitor *monitor = call->monitor;
    if (!monitor->has_host)
        return rts_fail(err, RTS_BAD_CONFIG, "is answered by the host, which needs --host");
    return host_ask(&monitor->host, question, &monitor->caller, call->deadline, ret, err);
}

int call_read_secret(struct call *call, const struct secret *secret, jv question, struct buf *ret,
                     struct rts_err *err)
{
    if (secret->source != SECRET_HOST || !call->monitor->has_host)
        return secret_read(secret, &call->monitor->caller, call->deadline, ret, err);

    JV_AUTO answer = jv_invalid();
    if (call_ask_host(call, question, &answer, err) < 0)
        return err->code == RTS_TIMEOUT ? -1 : rts_blame(err, RTS_NO_CREDENTIAL, "from the host");
    if (!json_has_kind(answer, "value", JSON_STRING))
        return rts_fail(err, RTS_NO_CREDENTIAL, "the host gave none");
    if (secret_accept(json_get_text(answer, "value"), ret, err) < 0)
        return rts_context(err, "the host's answer");
    return 0;
}

/* `name` is what the host is asked for, if the secret comes from the host. */
static int read_secret(struct call *call, const struct secret *secret, const char *name,
                       const struct endpoint *endpoint, struct buf *ret, struct rts_err *err)
{
    JV_AUTO question =
        JSON_OBJECT_OF("call", name, "server", endpoint->server, "model", endpoint->fallback);
    return call_read_secret(call, secret, question, ret, err);
}

int call_open_upstream(struct call *call, const struct endpoint *endpoint, struct upstream *ret,
                       struct rts_err *err)
{
    const char *setting = endpoint->key_setting;
    /* A host that knows nothing of fallbacks must not answer with the first endpoint's key. */
    const char *asked_as = endpoint->server ? "mcpKey" : endpoint->fallback ? "fallbackKey" : str_after(setting, "pi.") ?: setting;
    *ret = (struct upstream){ endpoint, .deadline = call->deadline,
                              .max_answer_bytes = call->monitor->grant->max_answer_bytes };
    if (read_secret(call, &endpoint->key, asked_as, endpoint, &ret->key, err) < 0)
        return rts_context(err, "%s", setting);
    if (endpoint->proxy && read_secret(call, &endpoint->proxy_login, "proxyAuth", endpoint,
                                       &ret->proxy_login, err) < 0)
        return rts_context(err, "proxyAuth");
    return 0;
}

static int reserve(void *context, const struct price *price, int64_t input, int64_t least,
                   int64_t most, int64_t *ret, struct rts_err *err)
{
    struct call *call = context;
    struct estimate estimate = { price, input, least, most };
    int r = call_check_claim(call, err)
                ?: quota_reserve(call->monitor->plan, &call->monitor->caller, estimate,
                                 call->deadline, &call->reserved, err);
    *ret = call->reserved.amounts.tokens - input;
    return r;
}

static void settle(void *context, const struct model_usage *reported,
                   const struct model_usage *charged, struct rts_err *err)
{
    struct call *call = context;
    struct usage *usage = &call->monitor->usage;
    usage->input_tokens += reported->input_tokens;
    usage->cached_tokens += MIN(reported->cached_tokens, reported->input_tokens);
    usage->output_tokens += reported->output_tokens;
    usage->cost = money_add(usage->cost, charged->cost);
    usage->has_cost |= charged->has_cost;
    struct amounts used = { 0, charged->input_tokens + charged->output_tokens, charged->cost };
    quota_settle(call->monitor->plan, &call->monitor->caller, call->reserved, used, err);
}

struct model_client call_model_client(struct call *call, const struct upstream *upstream)
{
    return (struct model_client){ &call->monitor->job->model,
                                  upstream,
                                  { reserve, settle, call },
                                  &call->monitor->model.learned };
}

static int open_model(void *context, const struct endpoint *endpoint, struct upstream *ret,
                      struct rts_err *err)
{
    struct call *call = context;
    struct monitor *monitor = call->monitor;
    call->deadline = call_begin(monitor).deadline;
    if (deadline_left_ms(call->deadline) == 0)
        return rts_fail(err, RTS_TIMEOUT, "the turn's time is over");
    if (call_open_upstream(call, endpoint, ret, err) < 0)
        return endpoint->fallback ? rts_context(err, "the fallback %s", endpoint->fallback) : -1;
    monitor->usage.model_calls++;
    return 0;
}

struct model_call call_model(struct call *call)
{
    struct monitor *monitor = call->monitor;
    return (struct model_call){ monitor->job,    &monitor->images,
                                &monitor->model, { reserve, settle, call },
                                open_model,      monitor->max_output_tokens };
}
