/* Writes base64. */
#include "base/base64.h"

void base64_encode(struct buf *out, struct span bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ" ALPHABET_LOWER ALPHABET_DIGITS "+/";
    for (size_t at = 0; at < bytes.len; at += 3) {
        size_t left = bytes.len - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? (unsigned char)bytes.data[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buf_add_char(out, (char)(i <= left ? digits[group >> (18 - 6 * i) & 63] : '='));
    }
}
