/* The process that serves one connection. */
#pragma once

#include "proxy.h"

struct monitor {
    const struct proxy *proxy;
    int client;
    int desk;      /* the clerk's, or -1 */
    bool in_flood; /* see record.h */
};

/* How the connection ended: the process's exit status. */
enum monitor_end { MONITOR_SERVED, MONITOR_TURNED_AWAY = 10, MONITOR_TURNED_AWAY_UNWRITTEN };

enum monitor_end monitor_run(const struct monitor *monitor);
