/* The limits that rts-safefetch alone enforces. */
#pragma once

#include "base/bounds.h"

/* Defaults and ranges of the options, which are pi-roundtable-sandbox's. */
#define FETCH_TIMEOUT_MS 60000
#define FETCH_MAX_TIMEOUT_MS 120000
#define FETCH_BODY_BYTES MIB(5)
#define FETCH_MAX_BODY_BYTES MIB(32)
#define FETCH_REDIRECTS 5
#define FETCH_MAX_REDIRECTS 10

/* All the header lines of one request, or of one answer with its 1xx answers and trailers. */
#define FETCH_MAX_HEADER_BYTES KIB(64)
/* Joining repeats of one header takes quadratic time. */
#define FETCH_MAX_HEADER_LINES 1000
#define FETCH_MAX_STATUS_TEXT_BYTES 128
/* A shorter secret turns up in innocent pages by chance. */
#define FETCH_MIN_ECHO_BYTES 8

/* The HTML standard asks for <meta charset> within 1 KiB; real pages put scripts before it. */
#define FETCH_CHARSET_SCAN_BYTES KIB(16)

/* A page has room for any failure, and is no more than a broker takes from a tool. */
#define FETCH_MIN_PAGE_BYTES KIB(4)
#define FETCH_MAX_PAGE_BYTES RTS_MAX_BROKER_ANSWER_BYTES
#define FETCH_MAX_PAGE_HEADER_BYTES KIB(1)
/* What the URL and the headers must leave for the offsets and some of the body. */
#define FETCH_MIN_PAGE_ROOM_BYTES 256

/* The HTML parser. One byte of a legacy charset can be three of UTF-8. */
#define READABLE_MAX_INPUT_BYTES (3 * FETCH_MAX_BODY_BYTES + RTS_MAX_FETCH_URL_BYTES + 1)
#define READABLE_MAX_TEXT_BYTES FETCH_MAX_BODY_BYTES
/* Deep nesting takes quadratic time, and unclosed formatting tags quadratic memory. */
#define READABLE_MEMORY_BYTES MIB(512)
#define READABLE_CPU_SECONDS 10

#define FETCH_PROGRESS_INTERVAL_MS 100
