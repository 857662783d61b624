/*
 * Four lines: a server's entry in the config, the tools that it lists, those that it lists in a
 * later turn, and its answer to a call. The model is offered only tools that the config names, what
 * it is told of them does not change, and an image reaches the worker only as a handle.
 */
#include "fuzz.h"

#include "../../bin/rts-broker/mcp.h"

#include "conversation/chat.h"
#include "conversation/media.h"
#include "monitor/monitor.h"
#include "store/document.h"

static struct span said;
static struct buf stored;

WRAP(call_list_tools);
int fake_call_list_tools(struct call *call, const struct mcp_server *server, jv *ret,
                         struct rts_err *err)
{
    (void)call, (void)server;
    json_replace_take(ret, json_parse_or_absent(said));
    return json_kind(*ret) == JSON_ARRAY ? 0 : rts_fail(err, RTS_UPSTREAM, "no list");
}

WRAP(call_mcp_tool);
int fake_call_mcp_tool(struct call *call, jv params, jv *ret, struct rts_err *err)
{
    (void)call, (void)params;
    json_replace_take(ret, json_parse_or_absent(said));
    return json_kind(*ret) == JSON_OBJECT ? 0 : rts_fail(err, RTS_UPSTREAM, "no answer");
}

/* The pins are kept in memory, as the text that a store would have. */
WRAP(document_use_file);
int fake_document_use_file(const struct plan *plan, const struct store_document *document,
                           store_change_fn *change, void *context, jv *ret, struct rts_err *err)
{
    (void)plan;
    REQUIRE(document->decode(stored.len > 0 ? &stored : NULL, ret, err) == 0);
    REQUIRE(!change || change(ret, context, err) == 0);
    buf_free(&stored);
    REQUIRE(document->encode(*ret, &stored) == 0);
    return 0;
}

static jv offered_tools(struct monitor *monitor)
{
    struct rts_err err = { 0 };
    JV_AUTO servers = mcp_offer(monitor, &err);
    jv tools = json_peek(json_at(servers, 0), "tools");
    size_t granted = 0;
    LIST_EACH(tool, monitor->job->servers.items->tools)
        granted += jv_is_valid(json_find(tools, "name", tool->name));
    REQUIRE(granted == json_len(tools));
    JSON_EACH(it, tools) {
        REQUIRE(str_is_made_of(json_get_str(it.value, "name"), ALPHABET_ALNUM "_"));
        REQUIRE(json_has_kind(it.value, "description", JSON_STRING));
        REQUIRE(json_has_kind(it.value, "parameters", JSON_OBJECT));
    }
    return jv_copy(tools);
}

/* An image is put into a request's JSON text unescaped, so it must be nothing but base64. */
static void check_result(struct monitor *monitor)
{
    struct rts_err err = { 0 };
    struct call call = call_begin(monitor);
    JV_AUTO answer = jv_invalid();
    size_t known = monitor->images.list.len;
    if (mcp_handle(&call, jv_invalid(), &answer, &err) < 0)
        return;
    JSON_EACH(it, json_peek(answer, "images")) {
        JV_AUTO handle = json_format(CHAT_IMAGE_HANDLE "%zu", known++);
        REQUIRE(json_equal(it.value, handle));
    }
    REQUIRE(known == monitor->images.list.len && known <= RTS_MAX_IMAGES);
    JSON_EACH(it, monitor->image_data)
        REQUIRE(str_is_made_of(json_str(it.value), ALPHABET_ALNUM "+/="));
    jv parts = json_peek(json_peek(answer, "result"), "content");
    for (size_t i = 0; json_kind(parts) == JSON_ARRAY && i < json_len(parts); i++)
        REQUIRE(!str_eq(json_get_str(json_at(parts, i), "type"), "image") ||
                !json_has(json_at(parts, i), "data"));
}

static void fuzz(struct span input)
{
    struct rts_err err = { 0 };
    CLEANUP(config_file_free)
    struct config_file file = {
        xstrdup("config"),
        fuzz_json("{'model':'m','modelUrl':'http://127.0.0.1:1/','vision':true}")
    };
    JV_AUTO servers = jv_array();
    json_push_take(&servers, json_parse_or_absent(fuzz_line(&input)));
    json_set(&file.content, "mcp", servers);
    AUTO_PLAN plan = { 0 };
    if (json_len(servers) == 0 || plan_make(&file, PLAN_ANY, &plan, &err) < 0)
        return;
    for (const char *const *line = plan.job.servers.items->endpoint.headers; *line; line++)
        REQUIRE(text_is_printable(span_of(*line)));

    AUTO_MONITOR monitor =
        monitor_make(&(struct broker_order){ &plan, &plan.job, .deadline = NO_DEADLINE }, NULL);
    said = fuzz_line(&input);
    JV_AUTO first = offered_tools(&monitor);
    said = fuzz_line(&input);
    JV_AUTO later = offered_tools(&monitor);
    JSON_EACH(it, first)
        REQUIRE(fuzz_same(it.value, json_find(later, "name", json_get_str(it.value, "name"))));
    buf_free(&stored);

    said = fuzz_line(&input);
    for (size_t i = 0; i <= RTS_MAX_IMAGES; i++)
        check_result(&monitor);
}
