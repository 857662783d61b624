/*
 * A line with a guest's MCP request, then a server's answers: a line each of status, session id and
 * body, in which @ is the request's id and | a newline. No header is injected, the key reaches
 * nobody, and a call is sent again only after a 400 or a 404, and once.
 */
#include "fuzz.h"

#include "front/route.h"
#include "mcp/mcp.h"

#define KEY "s3cret-key"

static struct span script;
static int calls;
static int64_t last_call_status;

static void check_request(const struct upstream_request *request, jv body)
{
    for (const char *const *header = request->headers; *header; header++)
        for (const char *c = *header; *c; c++)
            REQUIRE(*c >= ' ' && *c <= '~');
    bool is_call = str_eq(json_get_str(body, "method"), "tools/call");
    REQUIRE(is_call == (request->repeat == REPEAT_NEVER));
    if (!is_call)
        return;
    REQUIRE(str_eq(json_get_str(json_peek(body, "params"), "name"), "find-pages"));
    REQUIRE(++calls == 1 || (calls == 2 && (last_call_status == 400 || last_call_status == 404)));
}

WRAP(upstream_send);
int fake_upstream_send(const struct upstream *upstream, const struct upstream_request *request,
                       struct upstream_response *ret, struct rts_err *err)
{
    (void)upstream, (void)err;
    JV_AUTO sent = json_parse_or_absent(request->body);
    check_request(request, sent);
    AUTO_FREE char *status = fuzz_line_str(&script);
    ret->status = 200;
    IGNORE(text_to_int(status, 100, 999, &ret->status));
    if (request->repeat == REPEAT_NEVER)
        last_call_status = ret->status;
    json_set(&ret->headers, "mcp-session-id", fuzz_line(&script));

    struct span body = fuzz_line(&script);
    for (size_t i = 0; i < body.len; i++) {
        if (body.data[i] == '@' && json_has(sent, "id"))
            json_dump(&ret->body, json_peek(sent, "id"));
        else
            buf_add_char(&ret->body, (char)(body.data[i] == '|' ? '\n' : body.data[i]));
        if (request->has_enough && request->has_enough(ret, request->context))
            break;
    }
    return 0;
}

static void fuzz(struct span input)
{
    script = input;
    calls = 0;
    JV_AUTO names = fuzz_json("['find-pages']");
    JV_AUTO schema = fuzz_json("{'properties':{'a':{'x-mcp-header':'A'}}}");
    struct route route = { .shape = &shape_mcp_call, .tools = names };
    struct rts_err err = { 0 };
    JV_AUTO body = json_parse_or_absent(fuzz_line(&script));
    JV_AUTO request = jv_invalid();
    if (route.shape->rebuild(&route, body, &request, &err) < 0)
        return;

    struct endpoint endpoint = { .url = "u", .server = "wiki", .key_setting = "apiKey" };
    JV_AUTO sessions = jv_object();
    AUTO_MCP mcp = { { &endpoint, .deadline = NO_DEADLINE, .max_answer_bytes = MIB(1) },
                     &sessions };
    buf_add_str(&mcp.upstream.key, KEY);
    JV_AUTO answer = jv_invalid();
    int r = mcp_call_tool(&mcp, json_peek(request, "params"), schema, &answer, &err);

    JV_AUTO released = json_dumped(answer);
    REQUIRE(json_kind(answer) == (r == 0 ? JSON_OBJECT : JSON_ABSENT));
    REQUIRE(!strstr(json_str(released), KEY) && !strstr(err.message, KEY));
    for (size_t i = 0; i < err.n_warnings; i++)
        REQUIRE(!strstr(err.warnings[i], KEY));
}
