/* Runners that have started their sandboxes, and wait for a turn. */
#pragma once

#include "base/wait.h"

size_t spares_ready(void);

/* Whether so few are ready that they are kept for each guest's earliest turn. */
bool spares_are_scarce(void);

/* Takes the link to the one that has waited longest. One must be ready. */
int spares_take(unsigned *ret_generation);

/* Takes back a runner that is starting another sandbox, unless there has been a dismissal since. */
void spares_give_back(int link, unsigned taken_in);

/* Why no sandbox can be started, or NULL. */
const char *spares_problem(void);

/* Ends them all, as after a change of config. */
void spares_dismiss(void);

/* Says that no turn would be slowed by starting more now. */
void spares_refill_now(void);

/* Asks for as many as are missing, and returns when it wants to be called again. */
deadline_t spares_advance(void);
