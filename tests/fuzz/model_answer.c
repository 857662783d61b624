/*
 * Answers, each a line of status, one of Retry-After and one of body, where | is a line break. They
 * are given to each API, with and without a stream. The key reaches neither the guest nor the
 * operator's message, and the retries and the fallback end, each of them paid for. The first
 * is also read as the list of models.
 */
#include "fuzz.h"

#include "../../bin/rts-broker/commands.h"

#include "model/model.h"

#define KEY "s3cret-key"

/* At each of two endpoints: the first, three retries, and one for each repair. */
enum { MAX_ATTEMPTS = 2 * (1 + 3 + 6) };

static struct span script;
static struct buf shown;
static int attempts, reserved, settled;

WRAP(upstream_send);
int fake_upstream_send(const struct upstream *upstream, const struct upstream_request *request,
                       struct upstream_response *ret, struct rts_err *err)
{
    (void)upstream, (void)err;
    REQUIRE(++attempts <= MAX_ATTEMPTS && attempts == settled + 1 && reserved == attempts);
    AUTO_FREE char *status = fuzz_line_str(&script);
    ret->status = 200;
    IGNORE(text_to_int(status, 100, 999, &ret->status));
    json_set(&ret->headers, "retry-after", fuzz_line(&script));
    struct span body = fuzz_line(&script);
    for (size_t i = 0; i < body.len; i++) {
        buf_add_char(&ret->body, (char)(body.data[i] == '|' ? '\n' : body.data[i]));
        bool is_chunk = i % 7 == 0 || i + 1 == body.len;
        if (is_chunk && request->has_enough && request->has_enough(ret, request->context))
            break;
    }
    return 0;
}

WRAP(wait_until);
int fake_wait_until(deadline_t deadline)
{
    REQUIRE(deadline_left_ms(deadline) <= 60000);
    return 0;
}

static int reserve(void *context, const struct price *price, int64_t input, int64_t least,
                   int64_t most, int64_t *ret, struct rts_err *err)
{
    (void)context, (void)price, (void)err;
    REQUIRE(input > 0 && 0 < least && least <= most);
    reserved++;
    *ret = most;
    return 0;
}

static void settle(void *context, const struct model_usage *reported,
                   const struct model_usage *charged, struct rts_err *err)
{
    (void)context, (void)err;
    REQUIRE(reported->input_tokens >= 0 && reported->output_tokens >= 0);
    REQUIRE(charged->input_tokens >= reported->input_tokens);
    REQUIRE(charged->output_tokens >= reported->output_tokens);
    REQUIRE(charged->cost >= 0 && charged->cost <= MONEY_MOST);
    settled++;
}

static int open_endpoint(void *context, const struct endpoint *endpoint, struct upstream *ret,
                         struct rts_err *err)
{
    (void)context, (void)err;
    *ret = (struct upstream){ endpoint, .deadline = deadline_in(60000) };
    buf_add_str(&ret->key, KEY);
    return 0;
}

static int show(void *context, struct span text, struct rts_err *err)
{
    (void)context, (void)err;
    buf_add(&shown, text);
    REQUIRE(text_is_utf8(text) && !span_find(buf_span(&shown), span_of(KEY)));
    return 0;
}

static bool restart(void *context)
{
    (void)context;
    buf_free(&shown);
    return true;
}

static void ask(const struct job *job, const struct text_sink *sink)
{
    attempts = reserved = settled = 0;
    struct model_memory memory = { 0 };
    struct images images = { 0 };
    struct model_call call = { job, &images, &memory, { reserve, settle }, open_endpoint, 3, sink };
    JV_AUTO request = fuzz_json("{'messages':[]}");
    struct rts_err err = { 0 };
    JV_AUTO answer = jv_invalid();
    int r = model_complete(&call, request, &answer, &err);

    JV_AUTO released = json_dumped(answer);
    REQUIRE(json_kind(answer) == (r == 0 ? JSON_OBJECT : JSON_ABSENT));
    REQUIRE(!strstr(json_str(released), KEY) && !strstr(err.message, KEY));
    REQUIRE(r == 0 || (err.code == RTS_UPSTREAM && err.retry_after_ms >= 0));
    REQUIRE(settled == attempts);
    jv_free(memory.learned);
    jv_free(memory.foreign_calls);
    buf_free(&shown);
}

static void list_models(const struct plan *plan)
{
    attempts = settled = 0;
    reserved = 1; /* the list is free */
    struct rts_err err = { 0 };
    JV_AUTO reply = jv_invalid();
    REQUIRE(setenv("KEY", KEY, 1) == 0);
    IGNORE(command_list_models(plan, &reply, &err));
    REQUIRE(attempts == 1 && !strstr(err.message, KEY));
    JSON_EACH(it, json_peek(reply, "models"))
        REQUIRE(text_is_printable(json_text(it.value)) && !strstr(json_str(it.value), KEY));
}

static void fuzz(struct span input)
{
    static struct plan plan;
    fuzz_plan("{'model':'m','modelUrl':'http://127.0.0.1:1/chat/completions',"
              "'apiKey':{'env':'KEY'},'tokenLimitField':'max_tokens',"
              "'prices':{'m':{'input':1e9,'cachedInput':0.1,'output':15}},"
              "'fallbacks':[{'model':'f','modelUrl':'http://127.0.0.1:1/'}]}",
              &plan);
    plan.job.model.api = "openai-chat";
    script = input;
    list_models(&plan);
    for (const char *const *api = STR_LIST("openai-chat", "anthropic", "openai-responses"); *api;
         api++) {
        plan.job.model.api = *api;
        script = input;
        ask(&plan.job, NULL);
        script = input;
        ask(&plan.job, &(struct text_sink){ show, restart });
    }
}
