/* Keeps a response's body back until it is known to hold none of the request's secrets. */
#pragma once

#include "secret/secret.h"

/* Starts as { 0 }, which passes everything at once. */
struct screen {
    struct echo_guard *guards;
    size_t n_guards, margin;
    struct buf pending;
};

/* Borrows `secrets`. */
void screen_init(struct screen *screen, const struct strv *secrets);
void screen_free(struct screen *screen);

/* Whether `text`, which is complete, holds a secret. */
bool screen_rejects(const struct screen *screen, struct span text);

/* Takes the next bytes. -EPERM once a secret has shown; stop there. */
MUST_CHECK int screen_add(struct screen *screen, struct span bytes);

enum screen_moment { SCREEN_FLOWING, SCREEN_QUIET, SCREEN_ENDED };

/* Moves to `out` what may be sent now. */
void screen_release(struct screen *screen, enum screen_moment moment, struct buf *out);
