/* Time zones. Distrusts the name, which libc would take as a path. */
#include "base/zone.h"

#include <fcntl.h>

bool zone_exists(const char *zone)
{
    if (str_eq(zone, "UTC"))
        return true;
    if (*zone == '/' || zone[strspn(zone, ALPHABET_ALNUM "/_+-")])
        return false;
    AUTO_FREE char *path = xasprintf("%s/%s", getenv("TZDIR") ?: "/usr/share/zoneinfo", zone);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char magic[4];
    return fd >= 0 && read(fd, magic, sizeof magic) == sizeof magic &&
           memcmp(magic, "TZif", sizeof magic) == 0;
}

char *zone_format(const char *zone, time_t when, const char *format)
{
    AUTO_FREE char *ours = getenv("TZ") ? xstrdup(getenv("TZ")) : NULL;
    setenv("TZ", str_eq(zone, "UTC") ? "UTC0" : zone, 1);
    tzset();
    struct tm local;
    char text[128] = "";
    if (localtime_r(&when, &local))
        IGNORE(strftime(text, sizeof text, format, &local));
    if (ours)
        setenv("TZ", ours, 1);
    else
        unsetenv("TZ");
    return xstrdup(text);
}
