/*
 * The sealed worker. Before it reads a byte, it gives up everything but talking to a Unix socket:
 * whatever a guest or a model makes of it, it cannot open, fork or exec.
 */
#include "agent.h"

#include "base/error.h"
#include "confine/confine.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

/*
 * Without a cgroup our memory is held by RLIMIT_DATA, which stops counting a page once it is made
 * read-only. RLIMIT_AS counts them all, but is not for every sandbox: Node cannot start under it.
 */
static int count_all_memory(void)
{
    struct rlimit data;
    if (getrlimit(RLIMIT_DATA, &data) < 0)
        return -errno;
    return confine_limit(RLIMIT_AS, data.rlim_max, data.rlim_max);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    if (count_all_memory() < 0 || confine_to(filter_worker) < 0)
        return RTS_EXIT_OPERATOR;
    int status = agent_main(getenv("RTS_BROKER_SOCKET") ?: "/broker/broker.sock");
    while (status == RTS_EXIT_OK && getenv(RTS_WORKER_STAYS))
        poll(NULL, 0, -1);
    return status;
}
