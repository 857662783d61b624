/* rts-serve --attached ROLE: the children that are this same program. Each returns its status. */
#pragma once

#include "admit/admit.h"

int role_admission(const struct plan *plan);
int role_runners(const struct plan *plan);

/* What the quotas have counted for a turn, from the master's note about it. */
struct reservation admission_counted(jv note);
