/*
 * A worker's HTTP request. It is judged alike whether it comes whole or a byte at a time, and one
 * that passes has a granted path, a bounded body and no identity of its own.
 */
#include "front.h"

static void check_head(struct span head)
{
    AUTO_BUF copy = { 0 };
    buf_add(&copy, head);
    text_lower_ascii(copy.data);
    for (const char *const *name = STR_LIST("\ncookie:", "\nx-api-key:", "\nx-speaker-id:",
                                            "\nproxy-authorization:", "\nupgrade:");
         *name; name++)
        REQUIRE(!strstr(copy.data, *name));
    REQUIRE(!span_find(head, span_of("\nauthorization:")) ||
            span_find(head, span_of(RTS_DUMMY_KEY)));
}

/* Gives the rebuilt call, or absent if the request is refused or unfinished. */
static jv read_request(const struct front_grant *grant, struct span input, size_t step)
{
    CLEANUP(message_free) struct message message;
    message_start(&message, grant);
    for (size_t at = 0; at < input.len && !message.http.is_done; at += step) {
        bool had_head = message.http.head_is_done;
        if (message_feed(&message, (struct span){ input.data + at, step }).status)
            return jv_invalid();
        REQUIRE(message.body.len <= MAX_BODY_BYTES + 1);
        if (step == 1 && !had_head && message.http.head_is_done &&
            !message_check_head(&message).status)
            check_head((struct span){ input.data, at });
    }
    if (!message.http.is_done || message_check_head(&message).status)
        return jv_invalid();
    REQUIRE(str_in(message.route.path, GRANTED_PATHS));
    REQUIRE(span_eq(buf_span(&message.http.target), span_of(message.route.path)));

    struct rts_err err = { 0 };
    jv call = jv_invalid();
    struct refusal refusal = message_rebuild(&message, &call, &err);
    if (refusal.status)
        REQUIRE(refusal.status / 100 == 4 && refusal.rule && !jv_is_valid(call));
    else
        REQUIRE(fuzz_only_keys(call, STR_LIST("body", "problem", "headers")));
    REQUIRE(message.body.len <= MAX_BODY_BYTES || !json_has(call, "body"));
    return call;
}

static void fuzz(struct span input)
{
    struct front_grant grant = fuzz_grant((struct front_rules){ 0 });
    JV_AUTO whole = read_request(&grant, input, input.len);
    JV_AUTO split = read_request(&grant, input, 1);
    REQUIRE(jv_is_valid(whole) == jv_is_valid(split));
    REQUIRE(!jv_is_valid(whole) || fuzz_same(whole, split));
    jv_free(grant.json);
}
