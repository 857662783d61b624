/*
 * A line with a precheck's request, one of its worker's stderr, and then its stdout. A request
 * never widens the grant, and any output at all gives a well-formed decision.
 */
#include "fuzz.h"

#include "../../bin/rts-precheck/precheck.h"

static void try_request(struct span line)
{
    JV_AUTO config = fuzz_json("{'timeZone':'UTC','precheck':{'timeoutMs':9,'servers':"
                               "[{'name':'wx','url':'u','token':{'env':'T'},'tools':['rain']}]}}");
    JV_AUTO request = json_parse_or_absent(line);
    struct rts_err err = { 0 };
    if (request_settle(&request, config, false, &err) < 0)
        return;
    jv servers = json_peek(request, "servers");
    REQUIRE(json_len(servers) == 0 ||
            json_equal(servers, json_peek(json_peek(config, "precheck"), "servers")));
    REQUIRE(json_get_text(request, "today").len == strlen("2026-03-04"));
    REQUIRE(json_get_text(request, "firedAt").len == strlen("2026-03-04T07:00:00.000Z"));
}

static void fuzz(struct span input)
{
    try_request(fuzz_line(&input));

    AUTO_PROC_IO io = { 0 };
    buf_add(&io.err.data, fuzz_line(&input));
    buf_add(&io.out.data, input);
    JV_AUTO decision = jv_invalid();
    struct rts_err err = { 0 };
    if (verdict_read(&io, false, &decision, &err) < 0) {
        REQUIRE(verdict_blames_script(&err) && !strpbrk(err.message, "\n\r\033"));
        json_replace_take(&decision, verdict_of_failure(&err));
    }
    REQUIRE(json_get_bool(decision, "ok") && json_has_kind(decision, "wake", JSON_BOOL));
    REQUIRE(json_get_bool(decision, "wake") == json_has_kind(decision, "context", JSON_STRING));
}
