/* The worker's client for its own broker. */
#pragma once

#include "json/json.h"

/* The answer to a POST; absent for any failure, of which a guest is told nothing more. */
jv client_post(const char *socket_path, const char *route, jv body);
