/* Places in the account's home. Only the programs that use this file link the user database. */
#include "base/file.h"

#include <pwd.h>

char *path_xdg_place(const char *variable, const char *under_home)
{
    if (variable && str_after(getenv(variable), "/"))
        return xstrdup(getenv(variable));
    const char *home = getenv("HOME");
    if (!str_after(home, "/")) {
        const struct passwd *entry = getpwuid(geteuid());
        home = entry ? entry->pw_dir : NULL;
    }
    return home ? xasprintf("%s/%s", home, under_home) : NULL;
}

char *path_in_home(const char *path)
{
    return str_after(path, "~/") ? path_xdg_place(NULL, path + 2) : NULL;
}
