/*
 * The sealed worker. Before it reads a byte, it gives up everything but talking to a Unix socket:
 * whatever a guest or a model makes of it, it cannot open, fork or exec.
 */
#include "agent.h"

#include "base/error.h"
#include "confine/confine.h"

#include <signal.h>

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    if (confine_syscalls(filter_worker) < 0)
        return RTS_EXIT_OPERATOR;
    return agent_main(getenv("RTS_BROKER_SOCKET") ?: "/broker/broker.sock");
}
