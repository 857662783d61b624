/* Describes MCP tools to a worker, and passes their results on. Distrusts what a server says. */
#include "mcp.h"

#include "conversation/chat.h"
#include "conversation/media.h"
#include "mcp/headers.h"
#include "monitor/bounds.h"

#include <sys/param.h>

int mcp_complete_entry(jv *entry, jv listed, struct rts_err *err)
{
    const char *const *key = STR_LIST("description", "title", "name");
    while (key[1] && json_get_text(listed, *key).len == 0)
        key++;
    json_set(entry, "description", json_peek(listed, *key));
    json_set(entry, "parameters", json_peek(listed, "inputSchema"));
    if (plan_check_mcp_tool(entry, err) < 0)
        return -1;
    jv schema = json_peek(*entry, "parameters");
    return mcp_header_check_schema(schema, err) ?: mcp_header_check_types(schema, err);
}

static jv offer_tool(const struct tool *tool, jv described, struct rts_err *err)
{
    if (!tool_is_pinned(tool))
        return jv_copy(tool->spec);
    jv listed = json_find(described, "name", tool->name);
    struct rts_err why = { 0 };
    /* A name that is made from a server's need not be one that the config would take. */
    JV_AUTO spec = json_with(jv_copy(tool->spec), "name", json_from_str("checked"));
    if (jv_is_valid(listed) && mcp_complete_entry(&spec, listed, &why) == 0)
        return json_with(json_take(&spec), "name", json_from_str(tool->name));
    if (why.code)
        rts_warn(err, "%s was left out: %s", tool->remote_name, why.message);
    return jv_invalid();
}

jv mcp_offer(struct monitor *monitor, struct rts_err *err)
{
    jv servers = jv_array();
    /* Servers that do not answer must leave the turn time for a reply without their tools. */
    deadline_t latest = deadline_in(deadline_left_ms(monitor->deadline) / 2);
    LIST_EACH(server, monitor->job->servers) {
        struct call call = call_begin(monitor);
        struct rts_err outcome = { 0 };
        JV_AUTO described = jv_invalid();
        JV_AUTO tools = jv_array();
        call.deadline = MIN(call.deadline, latest);
        if (call_describe_tools(&call, server, &described, &outcome) < 0)
            rts_warn(&outcome, "its tools cannot be offered yet: %s", outcome.message);
        if (cancel_requested())
            break;
        LIST_EACH(tool, server->tools)
            json_push_take(&tools, offer_tool(tool, described, &outcome));
        for (size_t i = 0; i < outcome.n_warnings; i++)
            rts_warn(err, "/mcp/%s: %s", server->endpoint.server, outcome.warnings[i]);
        json_push_take(&servers, JSON_OBJECT_OF("server", server->endpoint.server, "tools", tools));
    }
    return servers;
}

/* Keeps an image for the model, and gives its handle; or gives absent if it cannot be shown. */
static jv keep_image(struct monitor *monitor, jv data)
{
    struct images *images = &monitor->images;
    struct span base64 = json_text(data);
    size_t bytes = base64.len;
    JSON_EACH(it, monitor->image_data)
        bytes += json_text(it.value).len;
    if (json_len(monitor->image_data) == RTS_MAX_IMAGES - RTS_MAX_ATTACHMENTS ||
        bytes > MONITOR_MAX_RESULT_IMAGES_BYTES || media_base64_size(base64) < 0 ||
        !media_image_type(base64))
        return jv_invalid();
    if (!jv_is_valid(monitor->image_data)) { /* until now, the list was the plan's */
        struct image *own = xcalloc(RTS_MAX_IMAGES, sizeof *own);
        LIST_EACH(image, images->list)
            own[image - images->list.items] = *image;
        images->list.items = own;
    }
    json_push(&monitor->image_data, data);
    images->list.items[images->list.len] =
        (struct image){ media_image_type(base64), 0, (int64_t)base64.len, base64.data };
    return json_format(CHAT_IMAGE_HANDLE "%zu", images->list.len++);
}

/* An image's bytes stay outside the sandbox, as an attachment's do. Gives their handles. */
static jv take_images(struct monitor *monitor, jv *answer)
{
    JV_AUTO result = jv_copy(json_peek(*answer, "result"));
    JV_AUTO parts = jv_array();
    jv handles = jv_invalid();
    JSON_EACH(it, json_peek(result, "content")) {
        bool is_image = str_eq(json_get_str(it.value, "type"), "image");
        JV_AUTO handle = is_image ? keep_image(monitor, json_peek(it.value, "data")) : jv_invalid();
        if (jv_is_valid(handle)) {
            json_push(&handles, handle);
            json_push_take(&parts, JSON_OBJECT_OF("type", "text", "text", "[An image follows.]"));
        } else {
            json_push_take(&parts, is_image ? JSON_OBJECT_OF("type", "image") : jv_copy(it.value));
        }
    }
    if (json_has_kind(result, "content", JSON_ARRAY)) {
        json_set(&result, "content", parts);
        json_set(answer, "result", result);
    }
    return handles;
}

int mcp_handle(struct call *call, jv request, jv *ret, struct rts_err *err)
{
    if (call_mcp_tool(call, json_peek(request, "params"), ret, err) < 0)
        return -1;
    json_set(ret, "id", 1L);
    json_delete(ret, "images"); /* only we may name a handle */
    if (call->monitor->job->model.has_vision) {
        JV_AUTO handles = take_images(call->monitor, ret);
        json_set(ret, "images", handles);
    }
    return 0;
}
