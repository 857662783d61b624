/* Requests at the gate, each a line of target, lines of headers, a blank line and a line of body.
 */
#include "fuzz.h"

#include "../../bin/rts-broker/routes.h"
#include "serve/gate.h"

#include <strings.h>

enum { MAX_CALLS = 3 };

/* Says whether every header was one that a worker may send. */
static bool see_headers(struct span *input, struct head *head)
{
    bool harmless = true;
    for (;;) {
        AUTO_FREE char *name = fuzz_line_str(input);
        char *value = name;
        if (!*strsep(&value, ":") || !value)
            return harmless;
        gate_see_header(head, name, value);
        if (strcasecmp(name, "authorization") == 0)
            harmless &= str_eq(value, "Bearer " RTS_DUMMY_KEY);
        else if (strcasecmp(name, "host") == 0)
            harmless &= str_eq(value, "broker");
        else
            harmless &= !strcasecmp(name, "content-type") || !strcasecmp(name, "content-length") ||
                        !strcasecmp(name, "accept") || !strcasecmp(name, "accept-encoding") ||
                        !strcasecmp(name, "user-agent");
    }
}

static bool try_request(struct gate *gate, struct span *input)
{
    AUTO_FREE char *target = fuzz_line_str(input);
    struct head head = { .target = target, .post = true };
    bool harmless = see_headers(input, &head);
    struct span body = fuzz_line(input);
    struct refusal refusal = gate_admit(gate, &head);
    if (refusal.status) {
        REQUIRE(refusal.status >= 400 && refusal.status < 500 && refusal.rule && !gate->in_flight);
        return false;
    }
    REQUIRE(harmless && str_in(target, STR_LIST("/model", "/tools/clock")));
    REQUIRE(head.body_bytes <= RTS_MAX_BROKER_BODY_BYTES);
    struct head second = head;
    REQUIRE(gate_admit(gate, &second).status == 429);

    struct rts_err err = { 0 };
    JV_AUTO request = jv_invalid();
    refusal = gate_rebuild(gate, &head, body, &request, &err);
    REQUIRE(refusal.status || json_kind(request) == JSON_OBJECT);
    gate->in_flight = false;
    return true;
}

static void fuzz(struct span input)
{
    JV_AUTO config = fuzz_json("{'tools':[{'name':'clock'}],'mcp':[]}");
    json_set(&config, "maxCalls", (long)MAX_CALLS);
    struct grant grant = { mode_named("turn"), config, .deadline = NO_DEADLINE };
    struct gate gate = { .grant = &grant };
    for (int admitted = 0; input.len > 0;) {
        admitted += try_request(&gate, &input);
        REQUIRE(admitted <= MAX_CALLS);
    }
}
