/*
 * While bytes are flowing we hold back a fixed margin, so that a short response which echoes a
 * secret is refused whole. Once they pause, only what the echo guards hold still waits.
 */
#include "screen.h"

#include "bounds.h"

#include <sys/param.h>

/* The longest start of a secret that a guard recognises: hex, with a line break after each digit.
 */
enum { SPELLING_PER_BYTE = 6 };

void screen_init(struct screen *screen, const struct strv *secrets)
{
    *screen = (struct screen){ .guards = xcalloc(secrets->len + 1, sizeof *screen->guards),
                               .n_guards = secrets->len };
    for (size_t i = 0; i < secrets->len; i++) {
        screen->guards[i].secret = span_of(secrets->items[i]);
        size_t needed = SPELLING_PER_BYTE * screen->guards[i].secret.len;
        screen->margin = MAX(screen->margin, MAX(needed, (size_t)EGRESS_MIN_HELD_BYTES));
    }
}

void screen_free(struct screen *screen)
{
    for (size_t i = 0; i < screen->n_guards; i++)
        echo_guard_free(&screen->guards[i]);
    free(screen->guards);
    secret_wipe(&screen->pending);
    *screen = (struct screen){ 0 };
}

bool screen_rejects(const struct screen *screen, struct span text)
{
    for (size_t i = 0; i < screen->n_guards; i++)
        if (secret_is_echoed(screen->guards[i].secret, text))
            return true;
    return false;
}

int screen_add(struct screen *screen, struct span bytes)
{
    for (size_t i = 0; i < screen->n_guards; i++) {
        AUTO_SECRET passed = { 0 }; /* one guard's word is not enough */
        if (echo_guard_pass(&screen->guards[i], bytes, false, &passed) < 0)
            return -EPERM;
    }
    buf_add(&screen->pending, bytes);
    return 0;
}

/* No guard holds anything after an empty line, so an event stream need not wait. */
static bool ends_event(struct span text)
{
    struct span end = span_from(text, text.len - MIN(text.len, 3));
    return span_eq(end, span_of("\n\r\n")) || (end.len == 3 && !memcmp(end.data + 1, "\n\n", 2));
}

void screen_release(struct screen *screen, enum screen_moment moment, struct buf *out)
{
    struct span pending = buf_span(&screen->pending);
    size_t held = moment == SCREEN_FLOWING && !ends_event(pending) ? screen->margin : 0;
    for (size_t i = 0; i < screen->n_guards && moment != SCREEN_ENDED; i++)
        held = MAX(held, screen->guards[i].held.len);
    pending.len -= MIN(pending.len, held);
    buf_add(out, pending);
    buf_consume(&screen->pending, pending.len);
}
