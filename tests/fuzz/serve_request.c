/*
 * A stranger's bytes, through the parser of the service's front. What it makes of a request must
 * not depend on how the bytes were cut into packets.
 */
#include "fuzz.h"

#include "../../bin/rts-serve/front/front.h"

#include <sys/param.h>

static void parse(struct span input, size_t size, struct http_request *request)
{
    http_request_start(request);
    for (; input.len > 0; input = span_from(input, MIN(size, input.len)))
        http_request_feed(request, (struct span){ input.data, MIN(size, input.len) });
}

static bool is_same(struct span a, struct span b)
{
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static void fuzz(struct span input)
{
    CLEANUP(http_request_free) struct http_request whole;
    CLEANUP(http_request_free) struct http_request pieces;
    parse(input, SIZE_MAX, &whole);
    parse(input, 1 + input.len % 7, &pieces);
    REQUIRE(whole.body.len + whole.http.target.len + whole.authorization.len <= input.len);
    REQUIRE(!whole.http.is_done || (whole.http.head_is_done && whole.method));
    if (whole.refusal || pieces.refusal)
        return; /* http-parser lets a control character pass in some places of a packet only */
    REQUIRE(whole.http.is_done == pieces.http.is_done &&
            whole.http.head_is_done == pieces.http.head_is_done);
    if (!whole.http.head_is_done)
        return;
    REQUIRE(str_eq(whole.method, pieces.method) && whole.keeps_alive == pieces.keeps_alive);
    REQUIRE(str_eq(http_request_path(&whole), http_request_path(&pieces)));
    REQUIRE(!strpbrk(http_request_path(&whole), "? \r\n"));
    REQUIRE(is_same(http_request_token(&whole), http_request_token(&pieces)));
    REQUIRE(is_same(buf_span(&whole.body), buf_span(&pieces.body)));
}
