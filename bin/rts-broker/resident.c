/*
 * The two processes of rts-serve that need libcurl: the fork server of its monitors, and its pool.
 */
#include "commands.h"

#include "base/io.h"
#include "launch/order.h"
#include "proc/proc.h"
#include "proc/spawner.h"
#include "secret/secret.h"
#include "upstream/pool.h"

enum { POOL_FD = SPAWNER_FD + 1 };

/* A monitor keeps these two from turn to turn, above the descriptors that come with each order. */
enum { KEPT_POOL_FD = ORDER_FD_COUNT, KEPT_LINK_FD, KEPT_FD_COUNT };

/* Waits for the descriptors that a monitor would otherwise be started with. */
static int take_order(void)
{
    char word[8];
    int fds[KEPT_FD_COUNT] = { [KEPT_POOL_FD] = KEPT_POOL_FD, KEPT_LINK_FD };
    if (wait_fd(KEPT_LINK_FD, POLLIN, NO_DEADLINE) < 0 ||
        io_receive_fds(KEPT_LINK_FD, word, sizeof word, fds, ORDER_FD_COUNT) < 0 ||
        proc_arrange_fds(fds, ARRAY_LEN(fds)) < 0 || cancel_init() < 0)
        return -1;
    spawner_ignore_signals();
    return 0;
}

/* Gives up all that a turn has brought. Its memory was overwritten as it was freed. */
static int become_idle(int pool, int link)
{
    int fds[KEPT_FD_COUNT] = { [KEPT_POOL_FD] = pool, link };
    for (int fd = 0; fd < ORDER_FD_COUNT; fd++)
        fds[fd] = fd == STDERR_FILENO ? fd : -1;
    cancel_forget();
    spawner_ignore_signals();
    secret_forget_stashed();
    secret_wipe_stack();
    return proc_arrange_fds(fds, ARRAY_LEN(fds));
}

/* Serves the turns of one runner, until that hangs up or a turn leaves us unfit for another. */
static int become_monitor(int link)
{
    int status = RTS_EXIT_OK;
    bool is_reusable = spawner_greet(link) == 0 && become_idle(POOL_FD, link) == 0;
    pool_use(KEPT_POOL_FD);
    while (is_reusable && take_order() == 0) {
        status = command_attached(&is_reusable);
        is_reusable = is_reusable && become_idle(KEPT_POOL_FD, KEPT_LINK_FD) == 0;
    }
    return status;
}

int command_resident(const char *role)
{
    spawner_ignore_signals();
    if (str_eq(role, "pool"))
        return pool_serve(SPAWNER_FD) < 0 ? RTS_EXIT_OPERATOR : RTS_EXIT_OK;
    memory_return_eagerly();
    /* A fork has nothing to save, and the libraries' own clean-up would copy their pages. */
    _exit(become_monitor(spawner_serve()));
}
