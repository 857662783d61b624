/*
 * Moves secrets from the environment of the program that was given them to the broker that needs
 * them. On the way they wait in a sealed file, so they are in neither the environment nor the
 * memory of a program that only starts brokers.
 */
#include "secret/secret.h"

#include "base/io.h"

int secret_stash(const char *const *names)
{
    AUTO_SECRET entries = { 0 };
    buf_reserve(&entries, KIB(64)); /* growing it would leave copies behind */
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (!value)
            continue;
        buf_printf(&entries, "%s=", *names);
        buf_add(&entries, (struct span){ value, strlen(value) + 1 });
    }
    int fd = io_sealed_file(buf_span(&entries));
    secret_wipe_stack();
    return fd;
}

static struct strv unstashed; /* the names of the variables that secret_unstash has set */

int secret_unstash(int stash, const char *const *names)
{
    AUTO_SECRET entries = { 0 };
    int r = io_read_sealed(stash, MIB(8), &entries);
    for (size_t at = 0, length; r == 0 && at < entries.len; at += length + 1) {
        char *value = entries.data + at;
        length = strlen(value);
        const char *name = strsep(&value, "=");
        if (!value || !str_in(name, names))
            continue;
        strv_add(&unstashed, name);
        r = setenv(name, value, 1) < 0 ? -errno : 0;
    }
    return r;
}

void secret_forget_variables(const char *const *names)
{
    for (; *names; names++) {
        /* unsetenv alone would leave the value where /proc shows it. */
        char *value = getenv(*names);
        if (value)
            explicit_bzero(value, strlen(value));
        unsetenv(*names);
    }
}

void secret_forget_stashed(void)
{
    secret_forget_variables(strv_list(&unstashed));
    strv_free(&unstashed);
}

void secret_forget(const struct plan *plan)
{
    AUTO_STRV names = { 0 };
    plan_secret_variables(plan, NULL, &names);
    secret_forget_variables(strv_list(&names));
}
