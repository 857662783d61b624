/*
 * Lines of a secret, the encodings to put it through, and the text before and after it. Wherever
 * and however it is planted, it is found and masked.
 */
#include "fuzz.h"

#include "secret/secret.h"

static void to_base64(struct span text, const char *last_digits, struct buf *out)
{
    AUTO_FREE char *digits =
        xasprintf("ABCDEFGHIJKLMNOPQRSTUVWXYZ" ALPHABET_LOWER ALPHABET_DIGITS "%s", last_digits);
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < text.len; i++) {
        bits = (bits & 0xFF) << 8 | (unsigned char)text.data[i];
        for (held += 8; held >= 6; held -= 6)
            buf_add_char(out, digits[bits >> (held - 6) & 63]);
    }
    if (held > 0)
        buf_add_char(out, digits[bits << (6 - held) & 63]);
}

static void encode(char how, struct buf *text)
{
    AUTO_BUF out = { 0 };
    const char *each = how == 'x'   ? "%02x"
                       : how == 'X' ? "%02X"
                       : how == '%' ? "%%%02X"
                       : how == 'u' ? "\\u%04x"
                                    : NULL;
    for (size_t i = 0; each && i < text->len; i++)
        buf_printf(&out, each, (unsigned char)text->data[i]);
    if (how == 'b' || how == 'B')
        to_base64(buf_span(text), how == 'b' ? "+/" : "-_", &out);
    if (how == 'j') {
        JV_AUTO string = json_string(buf_span(text));
        json_dump(&out, string);
    }
    if (out.len > 0)
        buf_move(text, &out);
}

/* Takes the first of `recipe` if it is one of `choices`. */
static bool apply(struct span *recipe, const char *choices, struct buf *text)
{
    if (recipe->len == 0 || !*recipe->data || !strchr(choices, *recipe->data))
        return false;
    encode(*recipe->data, text);
    *recipe = span_from(*recipe, 1);
    return true;
}

static bool is_caught_in_pieces(struct span secret, struct span text, size_t size)
{
    CLEANUP(echo_guard_free) struct echo_guard guard = { .secret = secret };
    AUTO_BUF passed = { 0 };
    for (size_t at = 0; at < text.len; at += size) {
        bool last = at + size >= text.len;
        struct span piece = { text.data + at, last ? text.len - at : size };
        if (echo_guard_pass(&guard, piece, last, &passed) < 0)
            return !secret_is_echoed(secret, buf_span(&passed));
    }
    return false;
}

/* A secret of the same length and kind, which differs in every letter and digit. */
static bool is_cut_alike_for_another(struct span secret, struct span text)
{
    AUTO_BUF other = { 0 };
    for (size_t i = 0; i < secret.len; i++) {
        char c = secret.data[i];
        buf_add_char(&other, (char)(!strchr(ALPHABET_ALNUM, c) ? c : c == 'q' ? 'z' : 'q'));
    }
    CLEANUP(echo_guard_free) struct echo_guard right = { .secret = secret };
    CLEANUP(echo_guard_free) struct echo_guard wrong = { .secret = buf_span(&other) };
    AUTO_BUF passed = { 0 };
    return echo_guard_pass(&right, text, false, &passed) < 0 ||
           echo_guard_pass(&wrong, text, false, &passed) < 0 || right.held.len == wrong.held.len;
}

static void fuzz(struct span input)
{
    struct rts_err err = { 0 };
    AUTO_SECRET secret = { 0 };
    /* Longer than any placeholder that a local server tells its users to send. */
    if (secret_accept(fuzz_line(&input), &secret, &err) < 0 || secret.len < 19)
        return;
    struct span recipe = fuzz_line(&input);
    AUTO_BUF text = { 0 };
    buf_add(&text, fuzz_line(&input));
    buf_add(&text, buf_span(&secret));
    buf_add(&text, input);
    apply(&recipe, "bBxX", &text);
    apply(&recipe, "%", &text);
    for (int layer = 0; layer < 3 && apply(&recipe, "ju", &text); layer++)
        continue;
    REQUIRE(secret_is_echoed(buf_span(&secret), buf_span(&text)));

    /* A stream holds back only so much for each byte of the secret. */
    if (text.len <= 256 * secret.len)
        REQUIRE(is_caught_in_pieces(buf_span(&secret), buf_span(&text), 1 + text.len / 16));
    REQUIRE(is_cut_alike_for_another(buf_span(&secret), (struct span){ text.data, text.len / 2 }));

    AUTO_BUF masked = { 0 };
    secret_mask(buf_span(&secret), buf_span(&text), &masked);
    REQUIRE(!span_find(buf_span(&masked), buf_span(&secret)));
}
