/*
 * A stranger's bytes, through the parser of the service's front. What it makes of a request must
 * not depend on how the bytes were cut into packets. The same bytes are also read as a request of
 * the line protocol, and as the lines that a turn writes.
 */
#include "fuzz.h"

#include "../../bin/rts-serve/front/front.h"

#include "base/io.h"

#include <sys/mman.h>
#include <sys/param.h>

static void parse(struct span input, size_t size, struct http_request *request)
{
    http_request_start(request);
    for (; input.len > 0; input = span_from(input, MIN(size, input.len)))
        http_request_feed(request, (struct span){ input.data, MIN(size, input.len) });
}

static struct span written_to(int file, struct buf *into)
{
    REQUIRE(lseek(file, 0, SEEK_SET) == 0 && io_read_all(file, MIB(1), NO_DEADLINE, into) == 0);
    return buf_span(into);
}

/* The master gets none of the caller's text, and the runner gets the request that was checked. */
static void check_line(struct span line)
{
    struct rts_err err = { 0 };
    AUTO_CLOSE int file = memfd_create("request", MFD_CLOEXEC);
    JV_AUTO input = json_parse_or_absent(line);
    JV_AUTO note = jv_invalid();
    if (request_is_settled(input) || turn_describe(input, true, file, &note, &err) < 0)
        return;
    JSON_EACH(it, note)
        REQUIRE(!json_str(it.value) || str_eq(json_str(it.key), "route"));
    AUTO_BUF text = { 0 };
    struct span lines = written_to(file, &text);
    JV_AUTO caller = json_parse_or_absent(fuzz_line(&lines));
    JV_AUTO rebuilt = json_parse_or_absent(fuzz_line(&lines));
    JV_AUTO request = jv_invalid();
    REQUIRE(lines.len == 0 && request_find(rebuilt, &request, &err) == 0);
    REQUIRE(json_equal(json_peek(caller, "channel"), json_peek(request, "channel")));
}

/* The caller gets one head, then only events, and last a result. */
static void check_relay(struct span input, bool streams)
{
    AUTO_CLOSE int lines = io_sealed_file(input);
    AUTO_CLOSE int connection = memfd_create("response", MFD_CLOEXEC);
    REQUIRE(response_relay(connection, lines, streams, true) == !streams);
    AUTO_BUF text = { 0 };
    struct span rest = written_to(connection, &text);
    REQUIRE(span_starts(fuzz_line(&rest), "HTTP/1.1 "));
    while (fuzz_line(&rest).len > 1)
        continue;
    do {
        REQUIRE(span_starts(rest, streams ? "data: {" : "{"));
        JV_AUTO line =
            json_parse_or_absent(span_from(fuzz_line(&rest), streams * strlen("data: ")));
        REQUIRE(!streams || fuzz_line(&rest).len == 0);
        REQUIRE(json_has_kind(line, "ok", JSON_BOOL) == (rest.len == 0));
        REQUIRE(rest.len == 0 || (streams && json_has(line, "event")));
    } while (rest.len > 0);
}

static void fuzz(struct span input)
{
    check_line(input);
    check_relay(input, false);
    check_relay(input, true);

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
    REQUIRE(span_eq(http_request_token(&whole), http_request_token(&pieces)));
    REQUIRE(span_eq(buf_span(&whole.body), buf_span(&pieces.body)));
}
