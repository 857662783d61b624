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

/* libc has one zone for the whole process. Gives the TZ to restore. */
static char *enter_zone(const char *zone)
{
    const char *current = getenv("TZ");
    char *ours = current ? xstrdup(current) : NULL;
    setenv("TZ", str_eq(zone, "UTC") ? "UTC0" : zone, 1);
    tzset();
    return ours;
}

static void leave_zone(char **ours)
{
    if (*ours)
        setenv("TZ", *ours, 1);
    else
        unsetenv("TZ");
    free(*ours);
}

char *zone_format(const char *zone, time_t when, const char *format)
{
    CLEANUP(leave_zone) char *ours __attribute__((unused)) = enter_zone(zone);
    struct tm local;
    char text[128] = "";
    if (localtime_r(&when, &local))
        IGNORE(strftime(text, sizeof text, format, &local));
    return xstrdup(text);
}

char *zone_format_instant(int64_t ms)
{
    int64_t fraction = (ms % 1000 + 1000) % 1000;
    AUTO_FREE char *second = zone_format("UTC", (ms - fraction) / 1000, "%Y-%m-%dT%H:%M:%S");
    return xasprintf("%s.%03dZ", second, (int)fraction);
}

time_t zone_end_of(const char *zone, time_t when, const char *unit)
{
    CLEANUP(leave_zone) char *ours __attribute__((unused)) = enter_zone(zone);
    struct tm local = { 0 };
    localtime_r(&when, &local);
    /* By arithmetic, since the clocks repeat an hour when summer time ends. */
    if (str_eq(unit, "minute"))
        return when - local.tm_sec + 60;
    if (str_eq(unit, "hour"))
        return when - local.tm_sec + (60 - local.tm_min) * 60L;

    bool month = str_eq(unit, "month");
    struct tm next = {
        .tm_year = local.tm_year,
        .tm_mon = local.tm_mon + month,
        .tm_mday = month ? 1 : local.tm_mday + 1,
        .tm_isdst = -1,
    };
    return mktime(&next);
}
