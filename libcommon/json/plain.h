/* Skipping what needs no attention in a JSON string, eight bytes at a time. */
#pragma once

#include "base/buf.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static inline bool json_needs_escape(unsigned char c)
{
    return c < 0x20 || c == '"' || c == '\\';
}

/* The top bit of some byte is set if any byte of `word` is below `limit`, which is at most 128. */
static inline uint64_t bytes_below(uint64_t word, unsigned limit)
{
    return (word - EACH_BYTE(limit)) & ~word;
}

/* How many bytes at the start of `text` need no escape and, with `ascii`, are ASCII. */
static inline size_t json_plain_length(struct span text, bool ascii)
{
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.len; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        uint64_t found = bytes_below(word, 0x20) | bytes_below(word ^ EACH_BYTE('"'), 1) |
                         bytes_below(word ^ EACH_BYTE('\\'), 1) | (ascii ? word : 0);
        if (found & EACH_BYTE(0x80))
            break;
    }
    const unsigned char *bytes = (const unsigned char *)text.data;
    while (at < text.len && !json_needs_escape(bytes[at]) && !(ascii && bytes[at] >= 0x80))
        at++;
    return at;
}
