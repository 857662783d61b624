/* A tool's text: whole lines within the limits, then notes on how to go on. */
#pragma once

#include "json/json.h"

struct page {
    struct buf text;
    size_t chars_left, bytes_left;
    int64_t first, max_lines;
    int64_t lines; /* shown */
    int64_t next;  /* the number of the line that will be offered next */
    bool full;     /* a line was turned away */
    size_t cut_at; /* if not 0, only this much of the last line fitted */
};

/* For lines from number `first` on. `max_bytes` is as a JSON string, and 0 is no limit. */
struct page page_new(int64_t max_chars, int64_t max_bytes, int64_t first, int64_t max_lines);

void page_free(struct page *page);
#define AUTO_PAGE CLEANUP(page_free) struct page

/*
 * Offers the next line, as `label` and `body`; false once the page is full. Lines before the first
 * are only counted. A line that is too long for a page of its own is cut.
 */
bool page_add(struct page *page, struct span label, struct span body);

/* Adds a line in square brackets, in the room that was kept for it. */
void page_note(struct page *page, const char *format, ...) PRINTF_LIKE(2);

/* Ends a page of `things`, such as "matches", with a note if there are more, or none. */
void page_end_results(struct page *page, const char *things, jv *reply);

/* Takes a line off the front of `text`, and gives it without its LF or CRLF. */
struct span take_line(struct span *text);
