/* Secrets that the config points to. They are read anew for each use, and never stored. */
#pragma once

#include "plan/plan.h"

/* Overwrites, then frees. */
void secret_wipe(struct buf *secret);
#define AUTO_SECRET CLEANUP(secret_wipe) struct buf

/* Overwrites the stack that finished calls have used, and on x86-64 their vector registers. */
void secret_wipe_stack(void);

/* Appends what a secret's or a tool's command gets: a minimal environment and who is calling. */
void secret_caller_env(const struct caller *caller, struct strv *env);

/*
 * Reads a secret from its variable, file or command. Anything but a usable value is no_credential,
 * and no other source is tried. If no secret is set, `ret` stays empty.
 */
MUST_CHECK int secret_read(const struct secret *secret, const struct caller *caller,
                           deadline_t deadline, struct buf *ret, struct rts_err *err);

/* Takes `value` as a secret if, without the white space around it, it is safe in a header. */
MUST_CHECK int secret_accept(struct span value, struct buf *ret, struct rts_err *err);

/* Secrets in the environment: environment.c */

/* Copies those of these variables that are set into a sealed file. A descriptor, or -errno. */
MUST_CHECK int secret_stash(const char *const *names);
/* Sets those of these variables that such a file has. */
MUST_CHECK int secret_unstash(int stash, const char *const *names);
/* Wipes and removes the variables that secret_unstash has set. */
void secret_forget_stashed(void);
/* Wipes every variable that the plan says holds a secret. */
void secret_forget(const struct plan *plan);
void secret_forget_variables(const char *const *names);

/* Echoes: echo.c */

/*
 * Whether `text` holds the secret as it is, URL-encoded, in hex, in base64 or base64url at any
 * alignment, or any of those under layers of JSON escapes. It catches an upstream that repeats a
 * request, not one that sets out to leak.
 */
bool secret_is_echoed(struct span secret, struct span text);

/* Appends `text` for an operator to read, with every word that echoes the secret masked. */
void secret_mask(struct span secret, struct span text, struct buf *out);

/*
 * The same search over a stream, however it is cut up. Starts as { .secret = … }, which it borrows.
 */
struct echo_guard {
    struct span secret;
    struct buf held;
};

/*
 * Takes the next bytes, and appends to `out` all so far but the last token, which could be the
 * start of an echo. For a secret with unusual punctuation that is the last word, and with spaces
 * the last line. Only that and its length decide what waits, and nothing does after an empty line
 * or with `last`. -EPERM once the secret has shown; stop there.
 */
MUST_CHECK int echo_guard_pass(struct echo_guard *guard, struct span bytes, bool last,
                               struct buf *out);
void echo_guard_free(struct echo_guard *guard);
